/* This program, as hooks and shells name it. They run on the host. */
#pragma once

#include "util/error.h"
#include "util/text.h"

/* Its real path, or NULL. */
const char *self_path(struct arena *arena, struct error *error);
/* The same; but if that lies in one of the `writable` folders, a copy in the state folder. */
const char *self_safe_path(struct arena *arena, const struct strings *writable,
                           struct error *error);
