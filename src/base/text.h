/* Strings and lists of strings. */
#pragma once

#include "base/memory.h"

/* `items` ends in NULL once anything was added, so it serves as an argument vector. */
struct strings {
    const char **items;
    size_t count;
    size_t capacity;
};

/* Keeps the pointer, not a copy. */
void strings_add(struct arena *arena, struct strings *list, const char *text);
void strings_add_all(struct arena *arena, struct strings *list, const struct strings *more);
/* `vector` ends in NULL. */
void strings_add_vector(struct arena *arena, struct strings *list, const char *const *vector);
#define STRINGS_ADD(arena, list, ...) \
    strings_add_vector(arena, list, (const char *const[]){__VA_ARGS__, NULL})
void strings_add_once(struct arena *arena, struct strings *list, const char *text);
bool strings_contain(const struct strings *list, const char *text);
/* Orders the list as strcmp() does, and drops repeats. */
void strings_sort(struct strings *list);
/* strings_contain() for a sorted list. */
bool strings_search(const struct strings *sorted, const char *text);
char *strings_join(struct arena *arena, const struct strings *list, const char *separator);
/* The words as a POSIX shell would read them back. */
char *strings_quote(struct arena *arena, const struct strings *words);
/* The value of NAME in a list of NAME=VALUE, or NULL. */
const char *strings_lookup(const struct strings *environment, const char *name);
/* Adds those NAME=VALUE of `more` whose names the list lacks. */
void strings_add_missing(struct arena *arena, struct strings *environment,
                         const struct strings *more);
struct strings strings_from_vector(struct arena *arena, char *const *vector);

/* Two NULLs are equal; NULL and a string are not. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows `prefix`, or NULL if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);
char *text_trim(struct arena *arena, const char *text);
char *text_lower(struct arena *arena, const char *text);
char *text_upper(struct arena *arena, const char *text);
/* Turns each `from` into `to`, in place, and returns the text. */
char *text_exchange(char *text, char from, char to);
/* How many of its first bytes are letters, digits or among `others`. */
size_t text_name_length(const char *text, const char *others);
/* Splits at any of the separators, and drops empty parts. */
struct strings text_split(struct arena *arena, const char *text, const char *separators);
/* One word for a POSIX shell; quoted only where it needs it. */
const char *text_quote(struct arena *arena, const char *word);
#define TEXT_SHELL_OPERATORS ";|&<>()"
/* Adds the text's words, less their quotes, with `star` for each * that was not quoted. Nothing is
 * expanded. Stops, with false, at an operator or a quote that is not closed. */
bool text_unquote(struct arena *arena, const char *text, char star, struct strings *words);
/* The length of the well-formed UTF-8 character at `bytes`, or 0. */
size_t text_utf8_length(const char *bytes, size_t available);
bool text_is_utf8(const char *text);
/* The variable's value; NULL when it is unset or empty. */
const char *text_from_environment(const char *name);
