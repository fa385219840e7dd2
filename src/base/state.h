/* Where qodersbx keeps things on the host. No sandbox can reach these folders.
 *
 *   STATE/files/HASH          generated files, named by their content
 *   STATE/folders/            the path at which each project was last seen
 *   STATE/workspaces/ID/      all that is stored for one workspace; for a task's files, in
 * tasks/NAME there
 */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <sys/types.h>

/* The user's home folder, as HOME or the passwd entry names it. */
const char *state_home_folder(struct arena *arena);
/* These three only work out a real path; state_make_folder() creates it. */
const char *state_folder(struct arena *arena);
const char *state_workspace_folder(struct arena *arena, const char *workspace);
const char *state_socket_folder(struct arena *arena);
/* Sixteen hexadecimal digits that stand for the workspace's real path. */
const char *state_workspace_id(struct arena *arena, const char *workspace);

/* Creates the folder with mode 0700, and checks that it is the user's own and no link. */
bool state_make_folder(const char *path, struct error *error);
/* The same, then waits for its lock, which the descriptor holds. -1 on an error. */
int state_lock_folder(const char *folder, struct error *error);

/* Where state_store_file() puts this content. */
const char *state_file_path(struct arena *arena, const void *bytes, size_t length);
/* The same, for a caller that knows state_folder() already. */
const char *state_file_path_in(struct arena *arena, const char *state, const void *bytes,
                               size_t length);
/* Writes the content to `path`, a name that stands for it, unless it is there already. */
bool state_store_file(const char *path, const void *bytes, size_t length, mode_t mode,
                      struct error *error);
