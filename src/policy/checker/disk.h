/* The checker's bounded looks at the disk, and the matching of wildcards. */
#pragma once

#include "policy/checker/evaluation.h"

#include <sys/stat.h>

/* The type bits of what is at a path, following links; 0 if nothing is, or we cannot tell. */
mode_t disk_type(struct judge *judge, const char *path);
/* Whether it is certain that the command will find nothing at the path, not even a link. */
bool disk_lacks(struct judge *judge, const char *path);
/* From here on, nothing is certain about what is at or under this value of target_path(). */
void disk_distrust(struct judge *judge, const char *path);
/* The path with the links in its folders followed, and with `last` one at its end too. */
const char *disk_resolve(struct judge *judge, const char *path, bool last);
/* The sorted paths that an absolute pattern matches. False if there is no telling. */
bool disk_glob(struct judge *judge, const char *pattern, struct strings *matches);
/* A value as fnmatch() takes it. */
const char *disk_pattern(struct arena *arena, const char *value);
