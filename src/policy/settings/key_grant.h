/* One --key, or one member of qodersbx.keys. Settings hold it as a text:
 *
 *   NAME[=HOST,...][ < COMMAND]
 *
 * Among the hosts, $NAME is a variable with a base URL, whose host replaces the others. */
#pragma once

#include "formats/domain.h"
#include "formats/json.h"
#include "policy/settings/settings.h"

struct key_grant {
    const char *name;
    struct strings hosts;
    const char *base_url_variable; /* or NULL */
    struct strings command;
    const char *origin;
};

struct key_grants {
    VECTOR(struct key_grant);
};

struct key_host {
    const char *domain; /* as --allow-domain takes it */
    struct domain_pattern pattern;
    bool is_plain; /* it was named with http:// */
};

bool key_grant_parse(struct arena *arena, const char *text, struct key_grant *grant,
                     struct error *error);
const char *key_grant_format(struct arena *arena, const struct key_grant *grant);
/* The text for a member of qodersbx.keys; NULL on an error. */
const char *key_grant_read(struct arena *arena, const struct json *member, struct error *error);
bool key_grant_parse_host(struct arena *arena, const char *text, struct key_host *host,
                          struct error *error);

/* From texts that were checked. */
struct key_grants key_grant_list(struct arena *arena, const struct setting_list *texts);
bool key_grant_is_from_preset(const struct key_grant *grant);
/* Where the key's value lies in this process: among the variables that the settings set, or else
 * in the environment. NULL if it has none. */
const char *key_grant_value(const struct settings *settings, const char *name);
