/* Takes secrets out of a command's text, before it is logged, shown or sent for review. */
#pragma once

#include "base/text.h"

/* Replaces the values of our own secret variables, each of `values` (which may be NULL), whatever
 * has a secret's shape, and whatever follows a secret's name, as in "--password=...". */
const char *redact_text(struct arena *arena, const struct strings *values, const char *text);
/* The same for an argument vector, where a name and its value may be two words. */
struct strings redact_words(struct arena *arena, const struct strings *values,
                            const struct strings *words);
