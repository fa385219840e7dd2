/* Which image a sandbox gets, and how it comes to be there. */
#pragma once

#include "runtimes/image/image_make.h"

struct image {
    const char *reference;
    const char *id; /* 64 hexadecimal digits */
    struct strings environment;
    struct strings volumes;
};

/* What a plan is made for: the named image, else IMAGE_PROJECT, else the default's tag. */
const char *image_wanted(struct arena *arena, const struct settings *settings);
/* Gives IMAGE_PROJECT its tag, which depends on the files that the plan shows. */
bool image_settle(struct arena *arena, struct plan *plan, struct error *error);
/* The tag of the trusted project's image, else the default's. NULL on an error. */
const char *image_own(struct arena *arena, const struct settings *settings, struct error *error);
/* The named image, else that one. None of these four asks an engine. */
const char *image_reference(struct arena *arena, const struct settings *settings);
/* Finds a settled plan's image, or pulls or builds it. A failure is `final` if the engine works. */
bool image_obtain(struct image_store *store, struct arena *arena, const struct plan *plan,
                  struct image *image, bool *final, struct error *error);
/* Completes `image`, which has its reference, from what inspect() found. */
bool image_describe(struct arena *arena, const struct json *found, struct image *image,
                    struct error *error);
/* Whether the image's reference still leads to it. */
bool image_is_current(struct image_store *store, const struct image *image);
/* Builds the trusted project's recipe, else the default, unless that was done; never falls back. */
bool image_build(struct image_store *store, struct arena *arena, const struct settings *settings,
                 struct error *error);
/* Whether the managed policy allows what image_build() makes. */
bool image_admit_build(struct arena *arena, const struct settings *settings, struct error *error);
