#include "guest/init/console.h"

#include "guest/init/prepare.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { LOOK_EVERY_MS = 50, ECHOED_KEPT = 4096 };

pid_t console_foreground(const struct console *console)
{
    pid_t group = tcgetpgrp(console->master);
    return group > 1 ? group : console->group;
}

/* gVisor names the foreground only to the terminal's own session, so its leader passes this on. */
static void signal_foreground(const struct console *console, int number)
{
    if (console->leader > 1)
        kill(console->leader, number);
}

static int signal_of_key(const struct termios *modes, cc_t key)
{
    if (!(modes->c_lflag & ISIG) || key == _POSIX_VDISABLE)
        return 0;
    if (key == modes->c_cc[VINTR])
        return SIGINT;
    return key == modes->c_cc[VQUIT] ? SIGQUIT : key == modes->c_cc[VSUSP] ? SIGTSTP : 0;
}

/* Takes the keys out too, so that a gVisor which does raise signals cannot raise them twice. */
static size_t raise_signals(const struct console *console, char *keys, size_t length)
{
    struct termios modes;
    if (tcgetattr(console->master, &modes) < 0)
        return length;
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        int number = signal_of_key(&modes, (cc_t)keys[i]);
        if (number)
            signal_foreground(console, number);
        else
            keys[kept++] = keys[i];
    }
    return kept;
}

static size_t filter_keys(void *context, char *keys, size_t length)
{
    struct console *console = context;
    if (console->reports_modes && console->echoed.length < ECHOED_KEPT)
        buffer_add(&console->echoed, keys, length);
    return console->relays_signals ? raise_signals(console, keys, length) : length;
}

/* No event tells of a change. Most programs write after one, but `read -s` does not. */
static void look_at_modes(void *context)
{
    struct console *console = context;
    struct termios modes;
    if (console->reports_modes && tcgetattr(console->master, &modes) == 0 &&
        (modes.c_lflag ^ console->first_modes.c_lflag) & (ICANON | ECHO)) {
        console->reports_modes = false;
        console->wants_keys(console->context);
    }
    if (console->reports_modes)
        loop_start_timer(console->loop, &console->next_look, LOOK_EVERY_MS);
}

/* Drops our own echo of what the caller's terminal has shown already. */
static size_t filter_screen(void *context, char *output, size_t length)
{
    struct console *console = context;
    struct buffer *echoed = &console->echoed;
    look_at_modes(console);
    /* The echo may come in pieces. */
    if (length <= echoed->length && memcmp(output, buffer_text(echoed), length) == 0) {
        buffer_consume(echoed, length);
        return 0;
    }
    while (echoed->length) {
        const char *line_end = memchr(echoed->bytes, '\n', echoed->length);
        size_t size = line_end ? (size_t)(line_end + 1 - echoed->bytes) : echoed->length;
        char *echo = memmem(output, length, echoed->bytes, size);
        if (echo) {
            length -= size;
            memmove(echo, echo + size, length - (size_t)(echo - output));
        }
        buffer_consume(echoed, size);
    }
    return length;
}

static void on_keys_ended(void *context)
{
    struct console *console = context;
    (void)!write(console->master, &console->first_modes.c_cc[VEOF], 1);
    fd_close(&console->keys_fd);
}

static void on_screen_caught_up(void *context)
{
    struct console *console = context;
    console->changed(console->context);
}

/* Hangs up, or a command whose caller has lost its terminal would wait to write for ever. */
static void on_screen_ended(void *context)
{
    struct console *console = context;
    pump_stop(&console->keys);
    fd_close(&console->master);
    console->changed(console->context);
}

static int open_pair(struct console *console, const struct spawn *spawn)
{
    char name[32];
    console->master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (console->master < 0 || unlockpt(console->master) < 0 ||
        ptsname_r(console->master, name, sizeof name) != 0)
        return -1;
    AUTO_CLOSE int slave = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (slave < 0 || ioctl(slave, TIOCSWINSZ, &spawn->size) < 0)
        return -1;
    /* It fails when the terminal lacks a mode, such as parity, and sets the rest all the same. */
    tcsetattr(slave, TCSANOW, &spawn->modes);
    return fd_take(&slave);
}

int console_open(struct console *console, struct loop *loop, const struct spawn *spawn, int keys_fd,
                 int screen_fd)
{
    console->loop = loop;
    console->next_look = (struct timer){.expired = look_at_modes, .context = console};
    console->keys_fd = keys_fd;
    console->screen_fd = screen_fd;
    console->first_modes = spawn->modes;
    console->reports_modes = spawn->reports_modes;
    console->relays_signals = prepare_found_gvisor();
    int slave = open_pair(console, spawn);
    if (slave < 0)
        return -1;
    fcntl(keys_fd, F_SETFL, O_NONBLOCK);
    fcntl(screen_fd, F_SETFL, O_NONBLOCK);
    console->keys =
        (struct pump){.context = console, .ended = on_keys_ended, .filter = filter_keys};
    console->screen = (struct pump){.context = console,
                                    .ended = on_screen_ended,
                                    .reached = on_screen_caught_up,
                                    .filter = filter_screen};
    pump_start(&console->keys, loop, keys_fd, console->master);
    pump_start(&console->screen, loop, console->master, screen_fd);
    look_at_modes(console);
    return slave;
}

void console_resize(struct console *console, const struct winsize *size)
{
    ioctl(console->master, TIOCSWINSZ, size);
    if (console->relays_signals)
        signal_foreground(console, SIGWINCH);
}

void console_flush(struct console *console)
{
    pump_stop(&console->keys);
    console->reports_modes = false;
    if (console->screen.running)
        pump_mark(&console->screen, 0);
}

bool console_is_flushing(const struct console *console)
{
    return console->screen.marked;
}

void console_close(struct console *console)
{
    loop_stop_timer(console->loop, &console->next_look);
    buffer_free(&console->echoed);
    pump_stop(&console->keys);
    pump_stop(&console->screen);
    fd_close(&console->master);
    fd_close(&console->keys_fd);
    fd_close(&console->screen_fd);
}
