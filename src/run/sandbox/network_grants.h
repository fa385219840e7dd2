/* `qodersbx allow` and `revoke`. Each sandbox with a proxy listens in the user's private socket
 * folder, which no sandbox sees, and answers only the user's own processes outside. */
#pragma once

#include "network/route.h"
#include "run/sandbox/network_names.h"

enum grant_verb { GRANT_LIST, GRANT_ALLOW, GRANT_ALLOW_SAVED, GRANT_REVOKE, GRANT_REVOKE_SAVED };

struct grant_answers {
    size_t sandboxes;
    size_t closed; /* connections */
    /* Each as --allow-domain takes it. */
    struct strings waiting;
    struct strings refused;
    struct strings denials; /* lines on the patterns that --deny-domain still refuses */
};

/* For the subcommands: tells each running sandbox of the workspace, and sums their answers. */
bool network_grants_tell(struct arena *arena, const char *workspace, enum grant_verb verb,
                         const struct strings *patterns, struct grant_answers *answers,
                         struct error *error);

/* NULL on an error. */
struct network_grants *network_grants_new(struct network_names *names, struct routes *routes,
                                          const char *workspace, struct error *error);
/* Notes what `allow` may be asked for. With no port, every port is meant. */
void network_grants_note(struct network_grants *grants, const struct domain *target, bool waits);
/* As plan_fingerprint_domains(), for the settings after what was saved meanwhile. */
uint64_t network_grants_saved(const struct network_grants *grants, uint64_t at_start);
void network_grants_stop(struct network_grants *grants);
/* Once no worker reads the rules. */
void network_grants_free(struct network_grants *grants);
