/* The tables under config/: rows of words, with comment lines that start with '#'. */
#pragma once

#include "base/text.h"

enum { ROW_WORDS = 3 };

struct row {
    const char *word[ROW_WORDS]; /* NULL past the last; the third takes the rest of the line */
};

struct table {
    VECTOR(struct row);
};

struct table table_read(struct arena *arena, const char *name);
/* All of the row after its first word. */
const char *table_rest(struct arena *arena, const struct row *row);
/* Whether the text fits a pattern in which only '*' is special. */
bool table_matches(const char *pattern, const char *text);
/* A clean path from one that may start with ~, $NAME or ${NAME:-DEFAULT}; NULL if the variable
 * holds no absolute path and there is no default. */
const char *table_path(struct arena *arena, const char *home, const char *written);
