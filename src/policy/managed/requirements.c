#include "policy/managed/requirements.h"

#include <string.h>

#define LIST(of) .type = (of), .shape = SHAPE_ADDING_LIST

/* clang-format off */
static const struct requirement requirements[REQUIRE_COUNT] = {
    [REQUIRE_SANDBOX] = {.key = {
        .name = "sandbox", .type = TYPE_SWITCH,
        .help = "Whether the sandbox must be on; any key but rules, checks and audit implies it"}},
    [REQUIRE_ESCALATE] = {.key = {
        .name = "escalate", .type = TYPE_SWITCH,
        .help = "Whether --escalate may leave a sandbox that is required"}},
    [REQUIRE_TOOL_SANDBOXING] = {.key = {
        .name = "toolSandboxing", .type = TYPE_SWITCH,
        .help = "Whether `agent` may leave an agent on the host, and confine only its commands"}},
    [REQUIRE_BACKENDS] = {.key = {
        .name = "backends", LIST(TYPE_BACKEND),
        .help = "The backends that may be used"}},
    [REQUIRE_IMAGES] = {.key = {
        .name = "images", LIST(TYPE_TEXT),
        .help = "The images and containers that may be used, with * for any text"}},
    [REQUIRE_RECIPES] = {.key = {
        .name = "recipes", .type = TYPE_SWITCH,
        .help = "Whether a project's recipe may be used; if absent, not where the network is "
                "bounded"}},

    [REQUIRE_WORKSPACES] = {.key = {
        .name = "workspaces", LIST(TYPE_PATH),
        .help = "The folders in which a workspace may lie"}},
    [REQUIRE_PATHS] = {.key = {
        .name = "paths", LIST(TYPE_PATH),
        .help = "The paths that may be granted, with all that is in them"}},
    [REQUIRE_TOOLCHAINS] = {.key = {
        .name = "toolchains", .type = TYPE_SWITCH,
        .help = "Whether the user's own programs and their settings come in with no grant"}},
    [REQUIRE_DENY_PATHS] = {.key = {
        .name = "denyPaths", LIST(TYPE_GLOB),
        .help = "Paths that are always hidden"}},
    [REQUIRE_UNHIDE] = {.key = {
        .name = "unhide", LIST(TYPE_PATH),
        .help = "The secret files of a workspace that may be shown"}, .takes_switch = true},
    [REQUIRE_VCS] = {.key = {
        .name = "vcs", .type = TYPE_CHOICE,
        .help = "The most access to .git and its kind"}},
    [REQUIRE_DEVICES] = {.key = {
        .name = "devices", LIST(TYPE_PATH),
        .help = "The devices that may be passed; if absent, those in paths"}, .takes_switch = true},
    [REQUIRE_GPUS] = {.key = {
        .name = "gpus", .type = TYPE_SWITCH,
        .help = "Whether the GPUs may be passed; if absent, they count as devices"}},
    [REQUIRE_SECRET_VARIABLES] = {.key = {
        .name = "secretVariables", LIST(TYPE_VARIABLE),
        .help = "The secret variables that may be passed"}, .takes_switch = true},
    [REQUIRE_PASS_FDS] = {.key = {
        .name = "passFds", .type = TYPE_SWITCH,
        .help = "Whether a command may be given further file descriptors"}},
    [REQUIRE_MCP_TIER] = {.key = {
        .name = "mcpTier", .type = TYPE_CHOICE,
        .help = "The highest tier of an MCP server's tools"}},

    [REQUIRE_NETWORK] = {.key = {
        .name = "network", .type = TYPE_CHOICE,
        .help = "The most access to the network"}},
    [REQUIRE_DOMAINS] = {.key = {
        .name = "domains", LIST(TYPE_DOMAIN),
        .help = "The domains that may be allowed"}},
    [REQUIRE_DENY_DOMAINS] = {.key = {
        .name = "denyDomains", LIST(TYPE_DOMAIN),
        .help = "Domains that are always refused"}},
    [REQUIRE_HOST_PORTS] = {.key = {
        .name = "hostPorts", LIST(TYPE_PORT),
        .help = "The ports of the host's loopback that may be reached"}},
    [REQUIRE_PUBLISH] = {.key = {
        .name = "publish", LIST(TYPE_PORT),
        .help = "The ports of the host's loopback that may be published on"}, .takes_switch = true},

    [REQUIRE_MEMORY] = {.key = {
        .name = "limits.memory", .type = TYPE_SIZE,
        .help = "The most memory, and the default"}},
    [REQUIRE_CPUS] = {.key = {
        .name = "limits.cpus", .type = TYPE_CPUS,
        .help = "The most processors, and the default"}},
    [REQUIRE_PIDS] = {.key = {
        .name = "limits.pids", .type = TYPE_COUNT,
        .help = "The most processes and threads, and the default"}},
    [REQUIRE_TIMEOUT] = {.key = {
        .name = "limits.timeout", .type = TYPE_TIME,
        .help = "The longest time for a command, and the default"}},

    [REQUIRE_RULES] = {.key = {
        .name = "rules", LIST(TYPE_RULE),
        .help = "Command rules that always apply"}},
    [REQUIRE_CHECKS] = {.key = {
        .name = "checks", LIST(TYPE_TEXT),
        .help = "Commands that must pass before any task is applied"}},
    [REQUIRE_AUDIT_KEEP] = {.key = {
        .name = "audit.keep", .type = TYPE_TIME,
        .help = "The least time for which the audit log is kept"}},
    [REQUIRE_AUDIT_SYSLOG] = {.key = {
        .name = "audit.syslog", .type = TYPE_SWITCH,
        .help = "Whether the audit log must go to syslog too"}},
};
/* clang-format on */

struct requirement requirements_get(enum requirement_id id)
{
    struct requirement requirement = requirements[id];
    requirement.key.is_literal = true; /* or a variable of the user's would decide */
    requirement.key.choices = id == REQUIRE_BACKENDS   ? keys[KEY_BACKEND].choices
                              : id == REQUIRE_MCP_TIER ? keys[KEY_MCP_TIER].choices
                              : id == REQUIRE_VCS      ? keys[KEY_VCS].choices
                              : id == REQUIRE_NETWORK  ? keys[KEY_NETWORK].choices
                                                       : NULL;
    return requirement;
}

const char *requirements_group(enum requirement_id id, const char **name)
{
    const char *whole = requirements[id].key.name;
    const char *dot = strchr(whole, '.');
    *name = dot ? dot + 1 : whole;
    return !dot ? NULL : id >= REQUIRE_AUDIT_KEEP ? "audit" : "limits";
}
