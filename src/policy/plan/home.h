/* What the files that fill the private home share. `home` is a descriptor of it. */
#pragma once

#include "policy/plan/draft.h"

/* Frees the name. What has content is kept as NAME.before-grant. */
void home_move_aside(struct arena *arena, int folder, const char *name);
/* Opens the folder that is to hold `name`, and makes it if need be. Follows no link. */
int home_open_parent(struct arena *arena, int home, const char *name, bool displaces);
/* Whether a link of the plan takes the entry's place. */
bool home_is_behind_link(const struct plan_notes *notes, const struct home_entry *item);
/* Brings the copies in line with the plan. True if the plan's differ from the last one's. */
bool home_files_update(struct arena *arena, const struct plan_notes *notes, int home);
