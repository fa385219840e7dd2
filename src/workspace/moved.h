/* Checkpoints follow a project that is moved. They are stored by its path, so
 * STATE/folders/INODE-BIRTH is a link that says at which path its folder last had one taken.
 * `workspace` is always its identity. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Fetches the workspace's checkpoints from where it was, if it has been moved. Call it before
 * store_open(). A failure is a warning, and is tried again next time. */
void moved_follow(const char *workspace);
/* After a checkpoint: notes where the project is. */
void moved_note(const char *workspace);
/* Forgets the folder that is at this path, and every one that was last there. */
void moved_forget(const char *workspace);
struct strings moved_known_paths(struct arena *arena);
/* For a path that is missing: whether the project, or a folder above it, only has a new name, and
 * its checkpoints are still to follow. A move to another folder is not found. */
bool moved_is_renamed(const char *workspace);
/* For a move that gave the folder a new identity: fetches those at the path `from` that are not of
 * another folder that is there now. They stay there too. */
bool moved_fetch(const char *workspace, const char *from, size_t *count, struct error *error);
