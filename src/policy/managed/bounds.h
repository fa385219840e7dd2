/* The managed policy as the last test of a run. What is wider is refused, and never narrowed. */
#pragma once

#include "policy/plan/plan.h"

/* Each error names the policy's file and key, and has this code. */
enum { BOUNDS_REFUSAL = -1 };

/* `plan` is made from the settings. With NULL, what only a plan shows is left for a later call. */
bool bounds_admit(struct arena *arena, const struct settings *settings, const struct plan *plan,
                  struct error *error);
bool bounds_admit_escalation(struct arena *arena, const struct settings *settings,
                             struct error *error);
bool bounds_admit_backend(struct arena *arena, const struct settings *settings,
                          struct setting backend, struct error *error);
/* The default image goes by the name BOUNDS_DEFAULT_IMAGE. */
bool bounds_admit_image(struct arena *arena, const struct settings *settings, struct setting image,
                        struct error *error);
#define BOUNDS_DEFAULT_IMAGE "qodersbx"
bool bounds_admit_recipe(struct arena *arena, const struct settings *settings, struct error *error);
bool bounds_admit_host_agent(struct arena *arena, const struct settings *settings,
                             struct error *error);
bool bounds_admit_tier(struct arena *arena, const struct settings *settings, struct error *error);
/* `*path` gets the file that says so, if one does. */
enum mcp_tier bounds_highest_tier(const struct settings *settings, const char **path);

/* The first file that lists the backends that may be used, or NULL. */
const char *bounds_lists_backends(const struct settings *settings);
/* Whether a real path of the user's programs, or of their settings, may come in with no grant. */
bool bounds_lets_in(struct arena *arena, const struct settings *settings, const char *real);
/* Whether require.paths has room for a real path that nobody has asked for by name. */
bool bounds_may_grant(struct arena *arena, const struct settings *settings, const char *real);
/* For settings before they are proposed. NULL if they may be added; else "require.KEY in FILE". */
const char *bounds_try(struct arena *arena, const struct settings *settings, struct layer *layer);
/* For a remedy such as "--unhide .env", before it is proposed. NULL if it may be taken; else
 * "require.unhide in FILE forbids --unhide .env". */
const char *bounds_forbid(struct arena *arena, const struct settings *settings, const char *remedy);

/* As the origin of the grants that show an agent's own program. */
#define BOUNDS_AGENT_ORIGIN "the agent's installation"
