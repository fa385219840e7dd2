/* Pulling and building images. */
#pragma once

#include "policy/plan/plan.h"
#include "runtimes/image/image_store.h"

#define IMAGE_PROJECT "qodersbx-project"
/* An error's code where a credential helper failed, or a stored login cannot be read. */
#define IMAGE_MAKE_BAD_LOGIN ENOKEY

/* So that runs which start together make an image once. Without the lock they only waste work. */
int image_lock(struct arena *arena, const char *reference);
/* With the user's login for its registry. With `fails_fast`, gives up early on silence. */
bool image_make_pull(struct image_store *store, const struct settings *settings,
                     const char *reference, bool fails_fast, struct error *error);
/* Pulls what the default image is built on, unless that is here. Fails fast. */
bool image_make_default_base(struct image_store *store, const struct settings *settings,
                             struct error *error);
/* These two do nothing if the image is here. */
bool image_make_default(struct image_store *store, const struct settings *settings,
                        struct error *error);
bool image_make_project(struct image_store *store, const struct plan *plan, struct error *error);
/* Holds a hash of the trusted recipe and of all that it copies. NULL on an error. */
const char *image_make_project_tag(struct arena *arena, const struct plan *plan,
                                   struct error *error);
