#include "base/sha256.h"

#include <string.h>

void sha256_start(struct sha256 *hash)
{
    SHA256Init(&hash->context);
}

void sha256_add(struct sha256 *hash, const void *bytes, size_t length)
{
    SHA256Update(&hash->context, bytes, length);
}

void sha256_add_field(struct sha256 *hash, const char *text)
{
    sha256_add(hash, text ? "+" : "-", 1);
    if (text)
        sha256_add(hash, text, strlen(text) + 1);
}

struct sha256_hex sha256_finish_hex(struct sha256 *hash)
{
    struct sha256_hex hex;
    SHA256End(&hash->context, hex.text);
    return hex;
}

struct sha256_hex sha256_of(const void *bytes, size_t length)
{
    struct sha256 hash;
    sha256_start(&hash);
    sha256_add(&hash, bytes, length);
    return sha256_finish_hex(&hash);
}
