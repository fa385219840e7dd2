/* This program, as hooks and shells name it. They run on the host. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Its real path, or NULL. */
const char *self_path(struct arena *arena, struct error *error);
/* Whether that file is this program, or a copy of it. */
bool self_is_at(struct arena *arena, const char *path);
/* Its real path; but if that lies in one of the `writable` folders, a copy in the state folder. */
const char *self_safe_path(struct arena *arena, const struct strings *writable,
                           struct error *error);
