/* Turning a survey into a checkpoint. */
#pragma once

#include "checkpoint/survey.h"

enum likeness { LIKE_EXACTLY, LIKE_BUT_FOR_TIMES, UNLIKE };

struct save {
    const char *reason;
    bool half_undone;
    uint64_t spared; /* a checkpoint that must not be pruned, or 0 */
    /* Results. */
    uint64_t number;
    bool is_new; /* else nothing had changed, and the newest stands for it */
};

/* The newest checkpoint. It has the number 0 if there is none to build on. */
bool save_load_newest(struct arena *arena, const struct site *site, struct manifest *newest,
                      struct error *error);
/* Marks the items that `newest` already holds as `stored`. */
enum likeness save_match(struct site *site, const struct manifest *newest, struct survey *survey);
/* After save_match(). */
bool save_survey(struct site *site, const struct manifest *newest, struct survey *survey,
                 enum likeness likeness, struct save *save, struct error *error);
