/* Finds the folders that all else depends on. */
#pragma once

#include "policy/settings/settings.h"

/* Fills `home`, `folder`, `workspace` and `config_folder`. `named` is --workspace, or NULL. */
bool workspace_find(struct arena *arena, const char *named, struct settings *settings,
                    struct error *error);
/* Refuses /, the home folder and its parents. */
bool workspace_check(const struct settings *settings, struct error *error);
/* The folders above the workspace that hold project settings, nearest first. */
struct strings workspace_enclosing(struct arena *arena, const struct settings *settings);

/* The next two are as Qoder CLI finds them. */
/* Holds the user's settings.json and presets. Not resolved. */
const char *workspace_config_folder(struct arena *arena);
/* Of the folder in a project that holds its settings: ".qoder" as a rule. */
const char *workspace_project_name(void);
