/* Getting at paths in the workspace. A running command can swap any folder for a link at any
 * moment, so each step starts from a descriptor and follows no link. Failures leave errno set. */
#pragma once

#include "base/buffer.h"

#include <sys/stat.h>

struct safe_path {
    int root;   /* the caller's to close */
    int parent; /* the folder last used, since neighbours come one after another */
    struct buffer parent_path;
};

struct safe_path safe_path_start(int root);
void safe_path_end(struct safe_path *files);
/* Opens a path of any length below `root`. */
int safe_path_open(int root, const char *path, int flags);
/* The folder that holds `path`, good until the next call; or -1. */
int safe_path_parent(struct safe_path *files, const char *path);
/* Call it when a folder may have been replaced. */
void safe_path_forget(struct safe_path *files);
/* lstat() */
bool safe_path_examine(struct safe_path *files, const char *path, struct stat *status);
/* Opens a file for reading. The caller checks that it is a regular one. */
int safe_path_file(struct safe_path *files, const char *path);
/* Sets the mode of a folder or a regular file, as the type in `mode` says, and of nothing else. */
bool safe_path_set_mode(const struct safe_path *files, const char *path, mode_t mode);
/* Whether errno says that the path is gone, or no longer of the type that it was. */
bool safe_path_vanished(void);
