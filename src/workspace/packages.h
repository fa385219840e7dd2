/* What package managers say that they installed. A command may have written all that is read here,
 * so its paths are only compared, never opened. */
#pragma once

#include "base/memory.h"

/* For what has no time of installation to compare with. */
#define PACKAGES_ANY_TIME INT64_MAX

/* A file, or a folder with all in it. What was written after `time_ns` is not the manager's. */
struct package {
    const char *path;
    int64_t time_ns;
};

struct packages {
    struct package *items;
    size_t count;
    size_t capacity;
};

/* For the open folder that holds a node_modules. The paths start in any node_modules under it. */
void packages_read_node(struct arena *arena, int folder, struct packages *packages);
/* For an open Python or conda environment, in which the paths start. */
void packages_read_python(struct arena *arena, int folder, struct packages *packages);
/* The time of the package at exactly that path; 0 if there is none. */
int64_t packages_find(const struct packages *packages, const char *path);
