/* The rules of --allow-request, and the paths that they are held against. All pure functions. */
#pragma once

#include "base/memory.h"
#include "formats/domain.h"

struct request_rule {
    const char *method; /* in upper case, or "*" */
    const char *host;   /* as it was written */
    struct domain_pattern pattern;
    const char *path; /* as from request_rule_path(); a * stands for any text */
};

/* Reads "METHOD HOST[/PATH]". */
bool request_rule_parse(struct arena *arena, const char *text, struct request_rule *rule,
                        struct error *error);
/* The one spelling of a request's path, without its query. NULL if servers could take it for
 * different paths. */
const char *request_rule_path(struct arena *arena, const char *target);
bool request_rule_matches(const struct request_rule *rule, const char *method, const char *path);
