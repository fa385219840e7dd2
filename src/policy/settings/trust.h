/* Trust in a project's settings: two digests in STATE/workspaces/ID/trust.json. One covers the keys
 * that we read and the recipe, the other where the paths that they grant lead. */
#pragma once

#include "base/sha256.h"
#include "policy/settings/project.h"

enum trust_state { TRUST_NEVER_GIVEN, TRUST_CONTENT_CHANGED, TRUST_PATHS_CHANGED, TRUST_HOLDS };

/* A project as it is now. */
struct trust_subject {
    struct project expanded;
    const char *recipe;
    struct sha256_hex content;
    struct sha256_hex paths;
};

bool trust_examine(struct arena *arena, const struct settings *settings,
                   const struct project *project, struct trust_subject *subject,
                   struct error *error);
/* `subject` is whole only where trust holds. */
bool trust_check(struct arena *arena, const struct settings *settings,
                 const struct project *project, struct trust_subject *subject,
                 enum trust_state *state, struct error *error);
bool trust_store(struct arena *arena, const struct trust_subject *subject, struct error *error);
bool trust_revoke(struct arena *arena, const char *workspace, bool *was_stored,
                  struct error *error);
