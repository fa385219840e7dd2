/* What package managers say that they installed. A command may have written all that is read here,
 * so its paths are only compared, never opened. */
#pragma once

#include "base/map.h"

/* For what has no time of installation to compare with. */
#define PACKAGES_ANY_TIME INT64_MAX

/* `packages` gets the path of each file, or folder with all in it, and the time after which what
 * is written there is not the manager's. */

/* For the open folder that holds a node_modules. The paths start in any node_modules under it. */
void packages_read_node(struct arena *arena, int folder, struct map *packages);
/* For an open Python or conda environment, in which the paths start. */
void packages_read_python(struct arena *arena, int folder, struct map *packages);
/* The time of the package at exactly that path; 0 if there is none. */
int64_t packages_find(const struct map *packages, const char *path);
