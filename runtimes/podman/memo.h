/* What Podman said of an image, kept for as long as its index of images is unchanged. Asking again
 * would add a fifth to a start, and take twenty times as long as a warm command. */
#pragma once

#include "runtimes/podman/tool.h"
#include "util/json.h"

/* Where the memos go for the storage that this Podman is set up to use. */
const char *memo_prefix(struct arena *arena, const struct tool *tool);
/* As a store's inspect(). */
bool memo_inspect(const struct tool *tool, const char *prefix, struct arena *arena,
                  const char *reference, const struct json **found, struct error *error);
/* The folder in which Podman keeps an image that was inspected, or NULL. */
const char *memo_storage(const char *prefix, struct arena *arena, const char *reference);
