#include "base/say.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/unicode.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>

enum { BAR_WIDTH = 24, PROGRESS_EVERY_MS = 80 };

static bool is_quiet;
static void (*redirected)(bool warning, const char *line);
static atomic_bool progress_shown;

static void add_printable(struct buffer *out, const char *text, const char *line_break)
{
    uint32_t previous = 0;
    for (size_t left = strlen(text); left;) {
        size_t length = text_utf8_length(text, left);
        uint32_t point = length ? unicode_decode(text, length) : 0;
        if (point == '\n') {
            buffer_add_text(out, line_break);
        } else if (!unicode_needs_escape(point, previous)) {
            buffer_add(out, text, length);
        } else if (point < 0xa0) {
            buffer_format(out, "\\x%02x", (unsigned char)*text);
            length = 1;
        } else {
            buffer_format(out, point > 0xffff ? "\\U%08x" : "\\u%04x", point);
        }
        previous = point;
        text += length;
        left -= length;
    }
}

char *say_printable(struct arena *arena, const char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    add_printable(&out, text, "\\n");
    return buffer_copy(arena, &out);
}

static bool terminal_is_raw(void)
{
    struct termios modes;
    return tcgetattr(STDERR_FILENO, &modes) == 0 && !(modes.c_oflag & OPOST);
}

static void say(bool warning, const char *text)
{
    if (redirected) {
        redirected(warning, text);
        return;
    }
    say_progress_end();
    bool raw = terminal_is_raw();
    AUTO_BUFFER struct buffer line = {0};
    if (say_uses_colour(STDERR_FILENO))
        buffer_format(&line, "\033[%smqodersbx: \033[0m", warning ? "1;33" : "2");
    else
        buffer_add_text(&line, "qodersbx: ");
    add_printable(&line, text, raw ? "\r\nqodersbx:   " : "\nqodersbx:   ");
    buffer_add_text(&line, raw ? "\r\n" : "\n");
    file_write_all(STDERR_FILENO, line.bytes, line.length);
}

void say_notice(const char *format, ...)
{
    if (is_quiet)
        return;
    AUTO_ARENA struct arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    say(false, arena_vformat(&arena, format, arguments));
    va_end(arguments);
}

void say_warning(const char *format, ...)
{
    AUTO_ARENA struct arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    say(true, arena_vformat(&arena, format, arguments));
    va_end(arguments);
}

int say_error(const struct error *error)
{
    say(true, error->text);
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

void say_redirect(void (*sink)(bool warning, const char *line))
{
    redirected = sink;
}

bool say_uses_colour(int fd)
{
    return isatty(fd) && !text_from_environment("NO_COLOR") &&
           !text_equal(text_from_environment("TERM"), "dumb");
}

static void add_bar(struct buffer *line, uint64_t done, uint64_t total)
{
    int percent = (int)(100.0 * (double)SMALLER(done, total) / (double)total);
    buffer_add_text(line, " [");
    for (int i = 0; i < BAR_WIDTH; i++)
        buffer_add_char(line, i < percent * BAR_WIDTH / 100 ? '#' : '-');
    buffer_format(line, "] %3d%%", percent);
}

void say_progress(const char *label, uint64_t done, uint64_t total)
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
    add_printable(&line, label, " ");
    buffer_truncate(&line, columns - (total ? BAR_WIDTH + 9 : 1));
    if (total)
        add_bar(&line, done, total);
    buffer_add_text(&line, "\033[K");
    progress_shown = true;
    file_write_all(STDERR_FILENO, line.bytes, line.length);
}

void say_progress_end(void)
{
    if (atomic_exchange(&progress_shown, false))
        file_write_all(STDERR_FILENO, "\r\033[K", 4);
}
