/* Text for a person to read. Control and invisible characters are shown escaped, since names in the
 * workspace are hostile. */
#pragma once

#include "base/buffer.h"

/* A newline becomes `line_break`. */
void line_add_printable(struct buffer *out, const char *text, const char *line_break);
char *line_printable(struct arena *arena, const char *text);
/* Whether `fd` is a terminal on which colour is wanted. */
bool line_uses_colour(int fd);
/* Writes the text behind "qodersbx: ", in one call. */
void line_write(int fd, bool is_warning, const char *text);
