/* What happens, told to whoever listens. Nothing below the front prints. */
#pragma once

#include "base/base.h"

enum event_type {
    EVENT_NOTICE,     /* for information; --quiet drops its line */
    EVENT_WARNING,    /* about lost protection or a failure */
    EVENT_PROGRESS,   /* of a long step; with no text, its end */
    EVENT_WITHHELD,   /* the command asked for something, and the sandbox refused */
    EVENT_USED,       /* it reached a "host", or sent a "key"; has a kind and a target */
    EVENT_CHECKPOINT, /* the workspace was saved */
    EVENT_CURSOR,     /* the command has written where our lines go */
    EVENT_START,      /* the command is about to run */
    EVENT_END,        /* a run's last event, also if its command never started */
};

/* Only the listener knows whether a person is watching. */
enum event_audience {
    AUDIENCE_ALL,
    AUDIENCE_PROGRAMS,    /* one line too many for a person */
    AUDIENCE_NO_TERMINAL, /* a terminal shows it as progress */
};

/* Where the command's output has left standard error. */
enum event_cursor {
    CURSOR_LINE_START,
    CURSOR_IN_LINE,    /* more of that line may follow */
    CURSOR_AFTER_TEXT, /* none will, since the command has ended */
    CURSOR_BUSY,       /* a full-screen program has it, or it is not known yet */
};

/* What it points to lasts only until the listener returns. */
struct event {
    enum event_type type;
    enum event_audience audience;
    const char *call; /* the id of the run that it belongs to; NULL outside a run */
    const char *text; /* the line for a person, or NULL */
    /* EVENT_PROGRESS. The total is 0 if it is not known. */
    uint64_t done;
    uint64_t total;
    enum event_cursor cursor; /* EVENT_CURSOR */
    /* EVENT_WITHHELD, as for event_withheld(). */
    const char *kind;
    const char *target;
    const char *remedy;
    bool is_earlier; /* a warm sandbox's job met it before this command began */
    /* EVENT_CHECKPOINT: its id, and why it was taken. */
    const char *checkpoint;
    const char *reason;
    /* EVENT_START and EVENT_END: the command, what was decided, and how it ended. Redacted. */
    const struct json *facts;
};

/* Any thread may call it, except in a keeper, where only the loop's thread emits. */
typedef void event_listener(void *context, const struct event *event);

struct event_sink {
    event_listener *listener;
    void *context;
};

/* A process does one run at a time, so it has one listener. Set it before threads start. Returns
 * the one before. */
struct event_sink event_listen(event_listener *listener, void *context);
void event_emit(const struct event *event);
/* While it is set, this thread's events are dropped: for work that is only tried out. */
void event_mute(bool is_on);

void event_say(enum event_type type, const char *format, ...) PRINTF_LIKE(2, 3);
#define event_notice(...) event_say(EVENT_NOTICE, __VA_ARGS__)
#define event_warning(...) event_say(EVENT_WARNING, __VA_ARGS__)
/* The command has met something that the sandbox holds back. `kind` is "file", "host", "port" or
 * "variable"; `remedy` is the options that allow it, as a shell takes them, or NULL. The line names
 * both. Repeat it freely: a run tells of each target once. Only on the thread of the run's loop. */
void event_withheld(const char *kind, const char *target, const char *remedy, const char *format,
                    ...) PRINTF_LIKE(4, 5);
void event_cursor(enum event_cursor cursor);
void event_progress(const char *label, uint64_t done, uint64_t total);
void event_progress_end(void);
