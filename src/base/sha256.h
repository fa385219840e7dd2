/* SHA-256 (FIPS 180-4), for names and identities that hostile content must not be able to forge. */
#pragma once

#include "base/base.h"

enum { SHA256_SIZE = 32 };

struct sha256 {
    uint32_t state[8];
    uint64_t length;
    unsigned char pending[64];
};

struct sha256_hex {
    char text[SHA256_SIZE * 2 + 1];
};

void sha256_start(struct sha256 *hash);
void sha256_add(struct sha256 *hash, const void *bytes, size_t length);
/* Adds the text and its NUL, so that neighbouring fields cannot run together. NULL is allowed. */
void sha256_add_field(struct sha256 *hash, const char *text);
void sha256_finish(struct sha256 *hash, unsigned char digest[SHA256_SIZE]);
struct sha256_hex sha256_finish_hex(struct sha256 *hash);
struct sha256_hex sha256_of(const void *bytes, size_t length);
