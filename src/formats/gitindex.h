/* Reads git's index: versions 2 to 4, whole, split or sparse. The bytes may be hostile. */
#pragma once

#include "base/buffer.h"

struct gitindex_entry {
    /* From the top of the checkout. In a sparse index, "folder/" stands for all that is in it. */
    const char *name;
    uint32_t changed_seconds;
    uint32_t changed_nanoseconds;
    uint32_t modified_seconds;
    uint32_t modified_nanoseconds;
    uint32_t inode;
    uint32_t mode;
    uint32_t size;
    unsigned stage;      /* 0, or 1 to 3 for the sides of a conflict */
    bool has_content;    /* not so after `git add --intent-to-add` */
    bool may_be_missing; /* a sparse checkout leaves it out */
};

struct gitindex_visitor {
    /* The entry lasts for the call. Names come in order, but a split index starts over once. */
    void (*visit)(void *context, const struct gitindex_entry *entry);
    void *context;
    const char *last; /* if given, names that sort after it may be left out */
};

/* False if the index does not read. A missing one is empty. */
bool gitindex_walk(const char *git_folder, size_t hash_size,
                   const struct gitindex_visitor *visitor);
/* Whether both stage the same things, whatever they have cached about the files. */
bool gitindex_stage_the_same(const struct buffer *one, const struct buffer *other);
