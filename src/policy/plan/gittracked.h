/* Says which files a git checkout tracks. */
#pragma once

#include "formats/gitrepo.h"

struct gittracked_query {
    const char *name; /* from the top */
    bool *is_tracked;
};

/* Answers them all in one pass over the index, and reorders them. In doubt, the answer is no.
 * After a long pass the answers are kept in `cache_folder`, if that exists. */
void gittracked_answer(struct arena *arena, const struct gitrepo *repo, const char *cache_folder,
                       struct gittracked_query *queries, size_t count);
