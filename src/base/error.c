#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void add(struct error *error, const char *separator, const char *text)
{
    strncat(error->text, separator, sizeof error->text - strlen(error->text) - 1);
    size_t used = strlen(error->text);
    size_t length = strnlen(text, sizeof error->text - used - 1);
    memcpy(error->text + used, text, length);
    error->text[used + length] = '\0';
}

void error_write(struct error *error, int code, const char *format, ...)
{
    struct error fresh = {.code = code}; /* an argument may be the old text */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    if (code)
        add(&fresh, ": ", strerror(code));
    *error = fresh;
}

void error_prepend(struct error *error, const char *format, ...)
{
    struct error wrapped = {.code = error->code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(wrapped.text, sizeof wrapped.text, format, arguments);
    va_end(arguments);
    add(&wrapped, ": ", error->text);
    *error = wrapped;
}

void error_append(struct error *error, const char *format, ...)
{
    char hint[sizeof error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(hint, sizeof hint, format, arguments);
    va_end(arguments);
    add(error, "; ", hint);
}
