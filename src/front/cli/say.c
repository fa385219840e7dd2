#include "front/cli/say.h"

#include "base/clock.h"
#include "base/file.h"

#include <stdatomic.h>
#include <sys/ioctl.h>

enum { BAR_WIDTH = 24, PROGRESS_EVERY_MS = 80 };

static bool is_quiet;
static atomic_bool progress_shown;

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

void say_event(UNUSED void *context, const struct event *event)
{
    if (!is_shown(event))
        return;
    if (event->type == EVENT_PROGRESS && event->text) {
        draw_progress(event->text, event->done, event->total);
        return;
    }
    if (atomic_exchange(&progress_shown, false))
        file_write_all(STDERR_FILENO, "\r\033[K", 4);
    if (event->text)
        line_write(STDERR_FILENO, event->type == EVENT_WARNING, event->text);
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
