/* Differences as a patch in git's dialect, which `git apply` and `patch -p1` both take. */
#pragma once

#include "workspace/compare.h"

#include <stdio.h>

struct patch_source {
    void *context;
    /* Appends a file as it was saved, or as it is now. */
    bool (*read)(void *context, const struct item *item, bool is_saved, struct buffer *bytes);
    bool may_lack; /* some of the saved ones */
};

struct patch_source patch_source_of(struct checkpoint_work *work);
/* What a patch cannot hold (a binary or secret file, an empty folder) gets a comment line. */
bool patch_print(const struct patch_source *source, const struct differences *differences,
                 FILE *out, struct error *error);
/* The same on standard output, with only the number of lines that each file gains and loses. */
bool patch_print_stat(const struct patch_source *source, const struct differences *differences,
                      struct error *error);
