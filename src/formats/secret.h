/* Tells a secret by its name or its shape. */
#pragma once

#include "base/base.h"

bool secret_has_name(const char *name);
bool secret_has_shape(const char *value);
/* For settings, where a wrong guess costs less than for variables. The first: one word whose
 * letters and digits alternate as a token's do. The second: NAME=, NAME: or --NAME, with a secret's
 * name. */
bool secret_is_random(const char *word, size_t length);
bool secret_is_uuid(const char *word, size_t length);
bool secret_is_assigned(const char *text);
/* How much of a key's start is the same for all of its kind, or is read by clients: an issuer's
 * prefix such as "sk-ant-api03-", or all of a JWT but its signature. */
size_t secret_public_length(const char *value);
/* The "user:password@" of the first URL in the text that has a password, and its length. */
const char *secret_url_login(const char *text, size_t *length);
