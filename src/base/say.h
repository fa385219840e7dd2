/* Our own lines: on standard error, behind "qodersbx: ". Control and invisible characters are
 * shown escaped, since names in the workspace are hostile. Safe to call from any thread. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

/* For information; --quiet drops it. */
void say_notice(const char *format, ...) PRINTF_LIKE(1, 2);
/* About lost protection or a failure; always shown. */
void say_warning(const char *format, ...) PRINTF_LIKE(1, 2);
/* Prints the error and returns STATUS_FAILED. */
int say_error(const struct error *error);

void say_set_quiet(bool quiet);
bool say_is_quiet(void);
/* Sends lines to `sink` in place of standard error; NULL ends that. Set it before threads start. */
void say_redirect(void (*sink)(bool warning, const char *line));
/* Whether `fd` is a terminal on which colour is wanted. */
bool say_uses_colour(int fd);
/* The text with those characters escaped, for tables on standard output. */
char *say_printable(struct arena *arena, const char *text);

/* One self-overwriting line, on a terminal only. A `total` of 0 shows the label with no bar. */
void say_progress(const char *label, uint64_t done, uint64_t total);
void say_progress_end(void);
