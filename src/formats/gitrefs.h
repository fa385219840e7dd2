/* Reads git's references: loose, packed or in reftables. The bytes may be hostile. */
#pragma once

#include "formats/gitrepo.h"

struct gitref {
    const char *name;  /* "HEAD", "refs/heads/main" */
    const char *value; /* an object's id in hexadecimal, or "ref: " and a name */
    size_t order;      /* the reader's own */
};

struct gitrefs {
    VECTOR(struct gitref);
};

/* The checkout's HEAD and all under the repository's refs/, sorted by name. */
struct gitrefs gitrefs_read(struct arena *arena, const struct gitrepo *repo);
/* The value of one in such a list, or NULL. */
const char *gitrefs_get(const struct gitrefs *refs, const char *name);

/* The steps, for files that are not on disk. What is added later wins, once the list is settled. */
void gitrefs_add_packed(struct arena *arena, struct gitrefs *refs, const char *text);
void gitrefs_add_loose(struct arena *arena, struct gitrefs *refs, const char *name,
                       const char *text);
void gitrefs_add_table(struct arena *arena, struct gitrefs *refs, const char *bytes, size_t length);
void gitrefs_settle(struct gitrefs *refs);
