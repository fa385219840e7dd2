#include "base/line.h"

#include "base/file.h"
#include "base/text.h"
#include "base/unicode.h"

#include <string.h>
#include <termios.h>

void line_add_printable(struct buffer *out, const char *text, const char *line_break)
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

char *line_printable(struct arena *arena, const char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    line_add_printable(&out, text, "\\n");
    return buffer_copy(arena, &out);
}

bool line_uses_colour(int fd)
{
    return isatty(fd) && !text_from_environment("NO_COLOR") &&
           !text_equal(text_from_environment("TERM"), "dumb");
}

void line_write(int fd, bool is_warning, const char *text)
{
    struct termios modes;
    bool raw = tcgetattr(fd, &modes) == 0 && !(modes.c_oflag & OPOST);
    AUTO_BUFFER struct buffer line = {0};
    if (line_uses_colour(fd))
        buffer_format(&line, "\033[%smqodersbx: \033[0m", is_warning ? "1;33" : "2");
    else
        buffer_add_text(&line, "qodersbx: ");
    line_add_printable(&line, text, raw ? "\r\nqodersbx:   " : "\nqodersbx:   ");
    buffer_add_text(&line, raw ? "\r\n" : "\n");
    file_write_all(fd, line.bytes, line.length);
}
