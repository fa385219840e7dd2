/* When the default image cannot be had, `--image host` takes its place. That is noted in the state
 * folder, so that a plan can be made without the engine, and no later run waits for a registry. */
#pragma once

#include "policy/settings/settings.h"
#include "runtimes/image/image_store.h"

/* Whether these settings ask for the default image: they name none, and have no recipe. */
bool fallback_applies(const struct settings *settings);
bool fallback_is_noted(struct arena *arena, const char *engine);
bool fallback_note(struct arena *arena, const char *engine, struct error *error);
/* Drops the note if the engine has the default image by now, and says whether it has. */
bool fallback_has_ended(struct image_store *store, struct arena *arena);
/* Whether a run would fall back now. May ask the registry, and changes nothing. */
bool fallback_foresee(struct image_store *store, struct arena *arena);
