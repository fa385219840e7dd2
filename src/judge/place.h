/* Classifies a resolved path by what is kept there. */
#pragma once

#include "judge/state.h"

enum place_kind {
    PLACE_UNKNOWN,
    PLACE_SCRATCH,   /* temporary, with nothing to lose */
    PLACE_GENERATED, /* in the workspace, and made by a build */
    PLACE_INSIDE,
    PLACE_WORKSPACE, /* the whole of it */
    PLACE_HISTORY,
    PLACE_OUTSIDE,
    PLACE_DISK,
};

struct place {
    enum place_kind kind;
    const char *path;
    const char *base; /* the path without the wildcards at its end that match everything */
    bool everything;  /* there are such wildcards */
};

/* `path` comes from target_path(); `spelled` is the value that led to it. */
struct place place_classify(struct judge *judge, const char *path, const char *spelled);
/* As the shell would write it. */
const char *place_spell(struct judge *judge, const char *path);
const char *place_describe(struct judge *judge, const struct place *place);
bool place_is_home(struct judge *judge, const char *path);
