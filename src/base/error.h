/* An error gathers context on its way up and is printed once. It says what failed, on what, and
 * what to do next. Every function here returns false, for `return error_set(...)`. */
#pragma once

#include "base/base.h"

struct error {
    char text[2048];
    int code; /* the errno behind it, or 0 */
};

void error_write(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);
void error_prepend(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Inline, so that the compiler and the analyser know the result. */
static inline bool error_result(void)
{
    return false;
}

/* "TEXT" */
#define error_set(error, ...) (error_write(error, 0, __VA_ARGS__), error_result())
/* "TEXT: No such file or directory" */
#define error_errno(error, ...) (error_write(error, errno, __VA_ARGS__), error_result())
/* "TEXT: what it said before" */
#define error_wrap(error, ...) (error_prepend(error, __VA_ARGS__), error_result())
/* "what it said before; TEXT" */
#define error_hint(error, ...) (error_append(error, __VA_ARGS__), error_result())
