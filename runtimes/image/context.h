/* A project's build context: what its recipe copies, as far as a sandbox may see it. */
#pragma once

#include "policy/plan/plan.h"
#include "runtimes/image/recipe.h"
#include "runtimes/image/tar.h"

#include <sys/stat.h>

enum { CONTEXT_MAX_ENTRIES = 100000, CONTEXT_MAX_GIB = 2 };

struct context_entry {
    const char *name; /* in the context */
    const char *real; /* in the workspace, through no link */
    struct stat status;
};

struct context {
    VECTOR(struct context_entry *) entries; /* files, folders and links, in the order of names */
    /* What a wildcard or a folder would have brought along, each with the reason. */
    struct strings left_out;
    struct strings unmatched; /* the sources whose wildcards fit nothing */
};

/* Refuses a source that is named in full and is missing, hidden, or outside the workspace. */
bool context_list(struct arena *arena, const struct plan *plan, const struct recipe *recipe,
                  struct context *context, struct error *error);

/* context_pack.c */
/* Of the names, modes and contents. No file is read while `cache` shows that none has changed. */
bool context_digest(const struct context *context, const char *cache, struct sha256_hex *digest,
                    struct error *error);
/* Gives the same digest, of the very bytes that it wrote. */
bool context_pack(const struct context *context, struct tar *tar, struct sha256_hex *digest,
                  struct error *error);
