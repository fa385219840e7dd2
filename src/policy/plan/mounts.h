/* The list of mounts while it is built: in any order, with one mount for each path. */
#pragma once

#include "policy/plan/draft.h"
#include "policy/plan/place.h"

/* Replaces the mount at the same path, if there is one. */
void mounts_put(struct draft *draft, struct mount mount);
void mounts_remove(struct draft *draft, const char *path);
/* Starts a new list, and leaves the old one's memory as it is. */
void mounts_clear(struct draft *draft);
/* The paths of the mounts at or under a folder inside. */
struct strings mounts_under(struct draft *draft, const char *folder);
/* The paths inside at which the host's real path, or a part of it, may appear. */
struct strings mounts_names_of(struct arena *arena, const struct plan *plan, const char *real);
/* False only if nothing at or under the real path is visible. */
bool mounts_may_show(struct arena *arena, const struct plan *plan, const char *real);
/* The innermost mount at the path at which a sandbox would look for this real one, or NULL. */
const struct mount *mounts_holder(const struct draft *draft, const char *real);
/* Whether that mount shows something of the host. */
bool mounts_is_shown(const struct draft *draft, const char *real);
/* Whether a command can write the real path, by any of its names. */
bool mounts_can_write(struct arena *arena, const struct plan *plan, const char *real);
/* Whether the real path lies in the workspace or in a grant. */
bool mounts_is_shared(const struct draft *draft, const char *real);
/* The place at its real path, or at its path inside if it is a part of the workspace. */
struct mount mounts_bind(const struct draft *draft, const struct place *place, enum access access,
                         const char *reason);
/* A read-only file of ours. With no content, nobody can open it. */
struct mount mounts_own_file(struct draft *draft, const char *path, const char *content,
                             const char *reason);
/* Shows the place at its real path, and makes the path that named it lead there. */
void mounts_show(struct draft *draft, const struct place *place, enum access access,
                 const char *reason);
/* The same, read-only, unless it is visible already. */
void mounts_show_if_absent(struct draft *draft, const struct place *place, const char *reason);
/* Whether the mount, which may be NULL, shows something of the host. */
bool mounts_shows_host(const struct mount *mount);
/* Whether a sandbox has its own of this path, which the host's cannot replace. */
bool mounts_is_reserved(const char *path);
/* Whether the real path is qodersbx's own on the host. A copy that is the workspace is not. */
bool mounts_is_state(const struct draft *draft, const char *path);
/* Orders the list, and drops the mounts that would change nothing. */
void mounts_finish(struct draft *draft);
