/* FUSE and network mounts that are disconnected or do not answer. Any call on a path in one may
 * wait for ever, beyond the reach of SIGKILL, so ask here first. Each mount is tried once, when a
 * path first leads into it, for up to two seconds. Safe to call from any thread. */
#pragma once

#include "base/text.h"

struct stalled_mount {
    const char *path;
    const char *state; /* "is disconnected", "does not answer" */
};

struct stalled_mounts {
    VECTOR(struct stalled_mount);
};

/* The stalled mount that a clean, real path lies at or in, or NULL. Compares text only. */
const struct stalled_mount *stalled_at(const char *real);
/* The same for any path, whose links it follows. */
const struct stalled_mount *stalled_on_way(const char *path);
/* Those at or under a real folder, for a walk to pass over. */
struct stalled_mounts stalled_under(struct arena *arena, const char *folder);
/* Those that the calls above have met. */
struct stalled_mounts stalled_met(struct arena *arena);
/* For a process that lives long: the next call looks afresh. Earlier results go bad. */
void stalled_forget(void);
