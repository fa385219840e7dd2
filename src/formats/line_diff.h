/* Which lines differ between two texts: Myers' algorithm, in linear space. */
#pragma once

#include "base/memory.h"

struct text_line {
    const char *bytes; /* with its line feed, if it has one */
    size_t length;
    uint64_t sum;
    bool changed;
};

struct text_lines {
    struct text_line *items;
    size_t count;
};

struct text_lines line_diff_split(struct arena *arena, const char *bytes, size_t length);
/* Marks lines as changed, so that the others are the same in both. They are as few as can be,
 * unless the texts are so unlike that finding the fewest would take long. */
void line_diff_compare(const struct text_lines *old, const struct text_lines *new);
