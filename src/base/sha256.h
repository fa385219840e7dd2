/* SHA-256, by libmd, for names and identities that hostile content must not be able to forge. */
#pragma once

#include "base/base.h"

#include <sha2.h>

struct sha256 {
    SHA2_CTX context;
};

struct sha256_hex {
    char text[SHA256_DIGEST_STRING_LENGTH];
};

void sha256_start(struct sha256 *hash);
void sha256_add(struct sha256 *hash, const void *bytes, size_t length);
/* Adds the text and its NUL, so that neighbouring fields cannot run together. NULL is allowed. */
void sha256_add_field(struct sha256 *hash, const char *text);
struct sha256_hex sha256_finish_hex(struct sha256 *hash);
struct sha256_hex sha256_of(const void *bytes, size_t length);
