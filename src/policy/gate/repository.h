/* The state of the workspace's git repository, read from its files: git itself would run what the
 * workspace configures. */
#pragma once

#include "formats/json.h"
#include "policy/settings/settings.h"

/* The branch, and the tracked files that differ from the index by their size or time. */
struct json *repository_status(struct arena *arena, const struct settings *settings);
