/* Getting at paths in the workspace. A running command can swap any folder for a link at any
 * moment, so each step starts from a descriptor and follows no link. Failures leave errno set. */
#pragma once

#include "util/buffer.h"

#include <sys/types.h>

struct reach {
    int root;
    int parent; /* the folder last used, since neighbours come one after another */
    struct buffer parent_path;
};

bool reach_start(struct reach *reach, const char *workspace);
void reach_end(struct reach *reach);
/* Opens a path of any length below `root`. */
int reach_open(int root, const char *path, int flags);
/* The folder that holds `path`, good until the next call; or -1. */
int reach_parent(struct reach *reach, const char *path);
/* Call it when a folder may have been replaced. */
void reach_forget(struct reach *reach);
/* Opens a file for reading. The caller checks that it is a regular one. */
int reach_file(struct reach *reach, const char *path);
/* Sets the mode of a folder or a regular file, as the type in `mode` says, and of nothing else. */
bool reach_set_mode(const struct reach *reach, const char *path, mode_t mode);
/* Whether errno says that the path is gone, or no longer of the type that it was. */
bool reach_vanished(void);
