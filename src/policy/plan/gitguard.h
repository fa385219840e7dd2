/* Guards the files that decide which code git runs on the host: its configuration, and the further
 * configuration, hooks and programs that this names. */
#pragma once

#include "formats/gitconfig.h"
#include "policy/plan/draft.h"

/* Whether a command can write there, without the user having granted just that. */
bool gitguard_applies(struct arena *arena, const struct plan *plan, const char *path);
/* Makes it read-only. If it is missing, and for each link on the way, set_aside_review() takes
 * over. */
void gitguard_protect(struct draft *draft, const char *path);
/* Protects a configuration file and those that it includes, and adds their entries to `config`. A
 * repository's own are shown without credentials; the user's have a NULL `git_folder`. */
void gitguard_config(struct draft *draft, const char *path, const char *git_folder,
                     struct gitconfig *config);
/* The same for the system's and the user's files. */
void gitguard_user_config(struct draft *draft, struct gitconfig *config);
/* Protects a folder of hooks, and the scripts that it links to. */
void gitguard_hooks(struct draft *draft, const char *folder);
/* Protects the hooks and programs that the entries name for the checkout at `top`. */
void gitguard_programs(struct draft *draft, const struct gitconfig *config, const char *top);
