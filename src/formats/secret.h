/* Tells a secret by its name or its shape. */
#pragma once

#include "base/base.h"

bool secret_has_name(const char *name);
bool secret_has_shape(const char *value);
/* The "user:password@" of the first URL in the text that has a password, and its length. */
const char *secret_url_login(const char *text, size_t *length);
