/* A command's terminal, from init's side. */
#pragma once

#include "protocol/pump.h"
#include "protocol/spawn.h"

struct console {
    /* Set before console_open(). */
    void *context;
    void (*changed)(void *context); /* the screen has caught up, or has closed */
    void (*wants_keys)(void *context);

    struct loop *loop;
    int master;
    int keys_fd;
    int screen_fd;
    struct pump keys;
    struct pump screen;
    struct termios first_modes;
    /* Until the command changes its modes, the caller's terminal edits and echoes the lines. */
    bool reports_modes;
    struct timer next_look;
    struct buffer echoed;
    bool relays_signals;
    pid_t leader;
    pid_t group; /* the command's, for when the terminal names no foreground */
};

/* Takes over the two descriptors. Returns the command's side of the terminal, or -1. */
int console_open(struct console *console, struct loop *loop, const struct spawn *spawn, int keys_fd,
                 int screen_fd);
void console_resize(struct console *console, const struct winsize *size);
/* The process group that the keyboard's signals go to. */
pid_t console_foreground(const struct console *console);
/* The command has ended: `changed` follows once all that it wrote has been passed on. */
void console_flush(struct console *console);
bool console_is_flushing(const struct console *console);
void console_close(struct console *console);
