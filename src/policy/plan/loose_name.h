/* The form that two spellings of a name share if a reader could take one for the other. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

/* Loads libunistring, if the text is not all ASCII. Without that, only ASCII is folded. */
bool loose_name_prepare(const char *text, struct error *error);
/* In lower case and one Unicode form, without spaces, quotes, commas and backslashes. */
const char *loose_name_form(struct arena *arena, const char *text);
