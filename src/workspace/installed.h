/* What can be installed or built again. A folder's name or marker file only says where to look:
 * each thing in it must be one that its tool is known to make, or that a package's record lists. */
#pragma once

#include "base/text.h"
#include "workspace/listing.h"
#include "workspace/packages.h"

/* What is known of an item from the folders above it. Zero at the top. */
struct installed {
    const struct tool_folder *tools; /* the innermost first */
    bool among_tools;                /* it is a tool's folder, or lies in one */
    int64_t time_ns;                 /* of the package that it is part of; 0 if there is none */
};

/* Adds what the open folder shows, whose sorted `names` these are. */
void installed_enter(struct arena *arena, int fd, const char *path, const struct strings *names,
                     struct installed *installed);
/* For an item in the open folder `parent`, of which `above` is known. */
struct installed installed_look_up(const struct installed *above, int parent,
                                   const struct item *item);
/* Whether tools leave an empty folder of this name. */
bool installed_may_be_empty(const char *path);
