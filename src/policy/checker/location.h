/* Classifies a resolved path by what is kept there. */
#pragma once

#include "policy/checker/evaluation.h"

enum location_kind {
    LOCATION_UNKNOWN,
    LOCATION_SCRATCH,   /* temporary, with nothing to lose */
    LOCATION_GENERATED, /* in the workspace, and made by a build */
    LOCATION_INSIDE,
    LOCATION_WORKSPACE, /* the whole of it */
    LOCATION_HISTORY,
    LOCATION_OUTSIDE,
    LOCATION_DISK,
};

struct location {
    enum location_kind kind;
    const char *path;
    const char *base; /* the path without the wildcards at its end that match everything */
    bool everything;  /* there are such wildcards */
};

/* `path` comes from target_path(); `spelled` is the value that led to it. */
struct location location_classify(struct judge *judge, const char *path, const char *spelled);
/* As the shell would write it. */
const char *location_spell(struct judge *judge, const char *path);
const char *location_describe(struct judge *judge, const struct location *place);
bool location_is_home(struct judge *judge, const char *path);

/* autorun.c */
/* `path` is exact, clean and absolute. */
bool autorun_covers(struct judge *judge, const char *path);
