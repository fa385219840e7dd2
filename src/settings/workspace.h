/* Finds the folders that all else depends on. */
#pragma once

#include "settings/settings.h"

/* Fills `home`, `folder`, `workspace` and `config_folder`. `named` is --workspace, or NULL. */
bool workspace_find(struct arena *arena, const char *named, struct settings *settings,
                    struct error *error);
/* Refuses /, the home folder and its parents. */
bool workspace_check(const struct settings *settings, struct error *error);
/* The folders above the workspace that hold a .qoder, nearest first. */
struct strings workspace_enclosing(struct arena *arena, const struct settings *settings);
/* Holds the user's settings.json and presets. Not resolved. */
const char *workspace_config_folder(struct arena *arena);
