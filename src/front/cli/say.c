#include "front/cli/say.h"

#include "base/clock.h"
#include "base/file.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>

enum { BAR_WIDTH = 24, PROGRESS_EVERY_MS = 80 };

static bool is_quiet;
static atomic_bool progress_shown;
/* Only while a command runs can a line have to wait, and then only its loop's thread emits. */
static _Atomic enum event_cursor cursor;
static struct buffer waiting; /* lines, each with a NUL after it */

static void add_bar(struct buffer *line, uint64_t done, uint64_t total)
{
    int percent = (int)(100.0 * (double)SMALLER(done, total) / (double)total);
    buffer_add_text(line, " [");
    for (int i = 0; i < BAR_WIDTH; i++)
        buffer_add_char(line, i < percent * BAR_WIDTH / 100 ? '#' : '-');
    buffer_format(line, "] %3d%%", percent);
}

static void draw_progress(const char *label, uint64_t done, uint64_t total)
{
    static _Atomic uint64_t last_drawn;
    uint64_t now = clock_ms();
    struct winsize size;
    if (is_quiet || now - last_drawn < PROGRESS_EVERY_MS)
        return;
    last_drawn = now;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0)
        return;
    /* A line that wraps cannot be overwritten. */
    size_t columns = size.ws_col > 2 * BAR_WIDTH ? size.ws_col : 80;
    AUTO_BUFFER struct buffer line = {0};
    buffer_add_text(&line, "\rqodersbx: ");
    line_add_printable(&line, label, " ");
    buffer_truncate(&line, columns - (total ? BAR_WIDTH + 9 : 1));
    if (total)
        add_bar(&line, done, total);
    buffer_add_text(&line, "\033[K");
    progress_shown = true;
    file_write_all(STDERR_FILENO, line.bytes, line.length);
}

static bool is_shown(const struct event *event)
{
    if (event->type == EVENT_WARNING || event->type == EVENT_PROGRESS)
        return true;
    return event->text && !is_quiet &&
           (event->audience == AUDIENCE_ALL ||
            (event->audience == AUDIENCE_NO_TERMINAL && !isatty(STDERR_FILENO)));
}

static void write_line(bool is_warning, const char *text)
{
    if (cursor == CURSOR_IN_LINE || cursor == CURSOR_AFTER_TEXT) {
        const char *line_end = isatty(STDERR_FILENO) ? "\r\n" : "\n";
        file_write_all(STDERR_FILENO, line_end, strlen(line_end));
        cursor = CURSOR_LINE_START;
    }
    line_write(STDERR_FILENO, is_warning, text);
}

/* A line of ours must not cut one of the command's in two. On a terminal that may be a prompt,
 * which ends only when the user has typed on. */
static bool must_wait(void)
{
    return cursor == CURSOR_BUSY || (cursor == CURSOR_IN_LINE && !isatty(STDERR_FILENO));
}

static void move_cursor(enum event_cursor to)
{
    cursor = to;
    if (!waiting.length || must_wait())
        return;
    for (size_t at = 0; at < waiting.length; at += strlen(waiting.bytes + at) + 1)
        write_line(false, waiting.bytes + at);
    buffer_free(&waiting);
}

void say_event(UNUSED void *context, const struct event *event)
{
    if (event->type == EVENT_CURSOR)
        move_cursor(event->cursor);
    if (!is_shown(event))
        return;
    if (event->type == EVENT_PROGRESS && event->text) {
        draw_progress(event->text, event->done, event->total);
        return;
    }
    if (atomic_exchange(&progress_shown, false))
        file_write_all(STDERR_FILENO, "\r\033[K", 4);
    if (event->text && event->type != EVENT_WARNING && must_wait())
        buffer_add(&waiting, event->text, strlen(event->text) + 1);
    else if (event->text)
        write_line(event->type == EVENT_WARNING, event->text);
}

int say_error(const struct error *error)
{
    event_warning("%s", error->text);
    return STATUS_FAILED;
}

void say_set_quiet(bool quiet)
{
    is_quiet = quiet;
}

bool say_is_quiet(void)
{
    return is_quiet;
}
