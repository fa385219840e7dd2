/* The caller's input, where that is a file, a pipe or a socket. The command gets a copy,
 * and only what it has read of that is taken from the original, so that the rest stays for the
 * caller's next command. */
#pragma once

#include "protocol/spawn.h"

enum input_kind { INPUT_OTHER, INPUT_FILE, INPUT_PIPE, INPUT_SOCKET };

struct input {
    /* Set before input_copy(). */
    struct loop *loop;
    int fd;
    void (*ask)(void *context); /* for a call of input_note_intake() */
    void *context;

    enum input_kind kind;
    off_t start;    /* in a file */
    uint64_t given; /* to the command's pipe */
    uint64_t taken; /* from the original */
    struct intake intake;
    bool is_asking;
    struct watch sink;
    int sink_reader;   /* shows how much the pipe still holds */
    struct watch news; /* tells of each arrival, though older bytes are waiting */
    int spare[2];      /* a pipe's next bytes, on their way to the sink */
    int nowhere;
    struct buffer bytes;
    struct timer next_look;
    unsigned pause_ms;
};

/* First: sets the kind. True if it has put the rest of a small file in the spawn, so that the
 * command can seek in it. With no spawn it does not. */
bool input_copy(struct input *input, struct spawn *spawn);
/* Otherwise, for any kind but INPUT_OTHER: takes over the write end of the command's pipe,
 * which must not block. */
bool input_start(struct input *input, int read_end, int write_end, struct error *error);
void input_note_intake(struct input *input, const struct intake *intake);
/* The command has ended, having read this much. */
void input_finish(struct input *input, const struct intake *intake);
/* Harmless on an input that was never started, or is closed. */
void input_close(struct input *input);
