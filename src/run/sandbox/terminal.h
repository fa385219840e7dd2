/* The caller's terminal, while a command has one of its own inside. */
#pragma once

#include "protocol/spawn.h"

struct terminal {
    int keys_fd; /* our own openings, which do not block */
    int screen_fd;
    struct termios modes; /* as they were */
    struct termios raw_modes;
    /* In a pipeline or in the background, the terminal is shared: it keeps its modes until the
     * command shows that it wants the keys, and always does its own output processing. */
    bool is_shared;
    bool is_raw;
    pid_t guard; /* puts the modes back if we are killed */
    int guard_fd;
};

/* `terminals` has a bit for each of the streams that is a terminal. Fills in the spawn's part. */
bool terminal_open(struct terminal *terminal, const int streams[3], unsigned terminals,
                   struct spawn *spawn, struct error *error);
bool terminal_is_foreground(const struct terminal *terminal);
/* Whether another program, such as a pager or a password prompt, has taken the keyboard. */
bool terminal_is_taken(const struct terminal *terminal);
/* The lines that were typed ahead go to `keys`. */
void terminal_make_raw(struct terminal *terminal, int keys);
void terminal_restore(struct terminal *terminal);
void terminal_close(struct terminal *terminal);
