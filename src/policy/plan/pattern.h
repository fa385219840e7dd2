/* Finds what a list of glob patterns matches, in one walk of the folders that the sandbox sees. */
#pragma once

#include "policy/plan/draft.h"

struct pattern {
    const char *text; /* absolute */
    const char
        *loose; /* if given, further steps, which are compared with loose_name_form() of names */
};

struct patterns {
    VECTOR(struct pattern);
};

struct pattern_match {
    const char *path;
    size_t pattern; /* its place in the list */
};

struct pattern_matches {
    VECTOR(struct pattern_match);
};

/* Patterns with loose steps come last. A wildcard matches a leading dot too. "**" stands for any
 * number of folders, but passes no link, dependency folder or version-control folder. A folder that
 * cannot be searched counts as a match. */
struct pattern_matches pattern_find(struct draft *draft, const struct patterns *patterns);
