/* What happens, told to whoever listens. Nothing below the front prints. Safe to call from any
 * thread. */
#pragma once

#include "base/base.h"

enum event_type {
    EVENT_NOTICE,   /* for information; --quiet drops it */
    EVENT_WARNING,  /* about lost protection or a failure */
    EVENT_PROGRESS, /* of a long step; with no text, its end */
};

struct event {
    enum event_type type;
    const char *text;
    uint64_t done;
    uint64_t total; /* 0 if it is not known */
};

typedef void event_listener(void *context, const struct event *event);

/* A process does one run at a time, so it has one listener. Set it before threads start. */
void event_listen(event_listener *listener, void *context);
void event_emit(const struct event *event);

void event_notice(const char *format, ...) PRINTF_LIKE(1, 2);
void event_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void event_progress(const char *label, uint64_t done, uint64_t total);
void event_progress_end(void);
