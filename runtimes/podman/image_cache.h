/* What Podman said of an image, kept for as long as its index of images is unchanged. Asking again
 * would add a fifth to a start, and take twenty times as long as a warm command. */
#pragma once

#include "formats/json.h"
#include "runtimes/podman/podman_command.h"

/* Where the entries go for the storage that this Podman is set up to use. */
const char *image_cache_prefix(struct arena *arena, const struct podman_command *command);
/* As a store's inspect(). */
bool image_cache_inspect(const struct podman_command *command, const char *prefix,
                         struct arena *arena, const char *reference, const struct json **found,
                         struct error *error);
/* The folder in which Podman keeps an image that was inspected, or NULL. */
const char *image_cache_storage(const char *prefix, struct arena *arena, const char *reference);
