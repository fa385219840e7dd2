/* Names the mistakes that people make in JSON, which a parser calls an invalid character. */
#pragma once

#include "base/text.h"

/* The first such mistake in `text` and what to do about it, or NULL. Sets `place` to where it is.
 */
const char *json_mistake_find(struct arena *arena, const char *text, const char **place);
