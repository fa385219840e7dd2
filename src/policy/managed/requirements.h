/* Every key under a managed policy's `require`, once. The reader and the schema come from this
 * table, and bounds.c holds each key's test. */
#pragma once

#include "policy/settings/keys.h"

enum requirement_id {
    REQUIRE_SANDBOX,
    REQUIRE_ESCALATE,
    REQUIRE_TOOL_SANDBOXING,
    REQUIRE_BACKENDS,
    REQUIRE_IMAGES,
    REQUIRE_RECIPES,
    REQUIRE_WORKSPACES,
    REQUIRE_PATHS,
    REQUIRE_TOOLCHAINS,
    REQUIRE_DENY_PATHS,
    REQUIRE_UNHIDE,
    REQUIRE_VCS,
    REQUIRE_DEVICES,
    REQUIRE_GPUS,
    REQUIRE_SECRET_VARIABLES,
    REQUIRE_PASS_FDS,
    REQUIRE_MCP_TIER,
    REQUIRE_NETWORK,
    REQUIRE_DOMAINS,
    REQUIRE_DENY_DOMAINS,
    REQUIRE_HOST_PORTS,
    REQUIRE_PUBLISH,
    REQUIRE_MEMORY,
    REQUIRE_CPUS,
    REQUIRE_PIDS,
    REQUIRE_TIMEOUT,
    /* From here on, they hold outside a sandbox too. */
    REQUIRE_RULES,
    REQUIRE_CHECKS,
    REQUIRE_AUDIT_KEEP,
    REQUIRE_AUDIT_SYSLOG,
    REQUIRE_COUNT,
};

#define EACH_REQUIREMENT(id) for (enum requirement_id id = 0; id < REQUIRE_COUNT; id++)

struct requirement {
    struct key key;    /* its name is what follows "require." */
    bool takes_switch; /* a list, for which true allows all and false nothing */
};

struct requirement requirements_get(enum requirement_id id);
/* The object that holds it, such as "limits"; NULL if that is `require` itself. `*name` is its name
 * there. */
const char *requirements_group(enum requirement_id id, const char **name);
