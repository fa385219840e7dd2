#include "policy/plan/loose_name.h"

#include "base/lazy.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* libunistring's u8_casefold() and UNINORM_NFKD, which are the same in each of its versions. */
static char *(*casefold)(const char *text, size_t length, const char *language, const void *form,
                         char *room, size_t *result_length);
static const void *decomposed;

static bool is_ascii(const char *text)
{
    while (*text && isascii(*text))
        text++;
    return !*text;
}

bool loose_name_prepare(const char *text, struct error *error)
{
    static const struct lazy_symbol symbols[] = {{"uninorm_nfkd", &decomposed},
                                                 {"u8_casefold", &casefold}};
    return casefold || is_ascii(text) ||
           lazy_load("libunistring.so.2", symbols, COUNT_OF(symbols), error) ||
           lazy_load("libunistring.so.5", symbols, COUNT_OF(symbols), error);
}

static char *fold_unicode(struct arena *arena, const char *text)
{
    size_t length = 0;
    char *folded = casefold && !is_ascii(text) && text_is_utf8(text)
                       ? casefold(text, strlen(text), NULL, decomposed, NULL, &length)
                       : NULL;
    char *copy = folded ? arena_copy_bytes(arena, folded, length) : arena_copy(arena, text);
    free(folded);
    return copy;
}

/* The length of the character if it is one that slips in when a name is copied, else 0. */
static size_t stray_length(const char *text)
{
    /* The no-break and the zero-width space, the byte-order mark, and curly quotes. */
    static const char *const wide[] = {"\u00a0", "\u200b", "\ufeff", "\u2018",
                                       "\u2019", "\u201c", "\u201d"};
    if (isascii(*text))
        return !isalnum(*text) && strchr(" \t\r\n\"'`,\\", *text);
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if (text_starts_with(text, wide[i]))
            return strlen(wide[i]);
    return 0;
}

const char *loose_name_form(struct arena *arena, const char *text)
{
    char *form = fold_unicode(arena, text);
    char *end = form;
    for (const char *next = form; *next;) {
        size_t stray = stray_length(next);
        if (!stray)
            *end++ = (char)tolower((unsigned char)*next);
        next += stray ? stray : 1;
    }
    *end = '\0';
    return form;
}
