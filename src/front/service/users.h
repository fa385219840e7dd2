/* The service's users, in STATE/service/users.json: each name with the SHA-256 of its token. */
#pragma once

#include "base/error.h"
#include "base/sha256.h"
#include "base/text.h"

/* Returns the token, which replaces any that the user had. NULL on an error. */
const char *users_add(struct arena *arena, const char *name, struct error *error);
bool users_remove(struct arena *arena, const char *name, struct error *error);
/* The user whose token has this hash, or NULL. Reads the file anew. */
const char *users_find(struct arena *arena, const struct sha256_hex *hash);
bool users_exist(struct arena *arena);
/* 256 random bits. */
struct sha256_hex users_random(void);
