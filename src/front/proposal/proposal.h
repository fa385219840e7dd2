/* What `qodersbx init` proposes for a project, from files that a stranger may have written. */
#pragma once

#include "formats/json.h"
#include "policy/settings/layer.h"

struct proposal_item {
    enum key_id key;
    const char *value;
    const char *origin; /* a file, relative to the workspace */
};

struct proposal {
    struct arena *arena;
    const char *workspace;
    VECTOR(struct proposal_item) items;
    const char *recipe;   /* for PROJECT_RECIPE, or NULL */
    struct strings notes; /* on what was seen and not taken */
};

/* A value that the key cannot take becomes a note. */
void proposal_add(struct proposal *proposal, enum key_id key, const char *value,
                  const char *origin);
void proposal_note(struct proposal *proposal, const char *format, ...) PRINTF_LIKE(2, 3);
/* A file of the workspace as UTF-8. A link is followed only while it stays there. */
const char *proposal_read(const struct proposal *proposal, const char *path, size_t limit,
                          struct error *error);
/* Adds the items to the text of a settings file, and drops those that it has or decides already. */
const char *proposal_merge(struct proposal *proposal, const char *path, const char *text,
                           struct error *error);

/* lock_files.c */
bool lock_files_propose(struct proposal *proposal, struct error *error);

/* devcontainer.c */
bool devcontainer_propose(struct proposal *proposal, struct error *error);
