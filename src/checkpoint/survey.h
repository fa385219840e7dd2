/* Listing the workspace as it is now. Reads no file's content. */
#pragma once

#include "checkpoint/omit.h"

enum { SURVEY_MAX_THREADS = 8 };

struct survey {
    struct listing listing;
    int64_t started_ns;
    struct arena arenas[SURVEY_MAX_THREADS];
};

/* Replaces what `survey` held. `newest` and `compared` are as in struct omit_rules. */
bool survey_workspace(struct site *site, const struct listing *newest,
                      const struct listing *compared, struct survey *survey, struct error *error);
/* Fills in an item from its status. */
void survey_describe(const struct survey *survey, struct item *item, const struct stat *status);
void survey_free(struct survey *survey);

#define AUTO_SURVEY __attribute__((cleanup(survey_free)))
