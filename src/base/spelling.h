/* Finds the known word that a mistyped one most likely stands for. */
#pragma once

#include "base/text.h"

/* NULL only if `known` is empty. */
const char *spelling_nearest(const char *word, const struct strings *known);
/* The nearest, if it is near enough to be a typing error; else NULL. */
const char *spelling_guess(const char *word, const struct strings *known);
