/* Which image a sandbox gets, and how it comes to be there. */
#pragma once

#include "policy/settings/settings.h"
#include "runtimes/image/image_store.h"

struct image {
    const char *reference;
    const char *id; /* 64 hexadecimal digits */
    struct strings environment;
    struct strings volumes;
};

/* The named image, else the tag of the trusted project's recipe, else the default's tag. Asks no
 * engine. */
const char *image_reference(struct arena *arena, const struct settings *settings);
/* Finds that image, or pulls or builds it. A failure is `final` if the engine itself works. */
bool image_obtain(struct image_store *store, struct arena *arena, const struct settings *settings,
                  struct image *image, bool *final, struct error *error);
/* Completes `image`, which has its reference, from what inspect() found. */
bool image_describe(struct arena *arena, const struct json *found, struct image *image,
                    struct error *error);
/* So that runs which start together make an image once. Without the lock they only waste work. */
int image_lock(struct arena *arena, const char *reference);
/* Whether the image's reference still leads to it. */
bool image_is_current(struct image_store *store, const struct image *image);
/* Builds the trusted project's recipe, else the default, unless that was done; never falls back. */
bool image_build(struct image_store *store, struct arena *arena, const struct settings *settings,
                 struct error *error);
