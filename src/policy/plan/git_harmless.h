/* Which of the settings that a command wrote in a repository the host's git may obey. */
#pragma once

#include "formats/gitconfig.h"
#include "formats/table.h"
#include "policy/plan/plan.h"

struct git_harmless {
    struct arena *arena;
    const struct plan *plan;
    bool is_new_repository;
    struct table rules;
    struct strings remotes; /* those whose address may be used; the caller adds them */
};

struct git_harmless git_harmless_start(struct arena *arena, const struct plan *plan,
                                       bool is_new_repository);
/* With a NULL value, whether the setting may be removed. */
bool git_harmless_is(const struct git_harmless *judge, const char *name, const char *value);
/* For remote.NAME.url, the NAME; else NULL. */
const char *git_harmless_remote_of(struct arena *arena, const char *name);
