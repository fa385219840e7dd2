#include "policy/settings/keys.h"

#include "policy/settings/settings.h"

static const char *const backends[] = {"docker", "podman", "runsc",      "lxc",
                                       "native", "bwrap",  "kubernetes", NULL};
static const char *const vcs_modes[] = {"read-only", "hidden", "writable", NULL};
static const char *const network_modes[] = {"off",  "none", "proxied", "localhost",
                                            "full", "ask",  NULL};
static const char *const checkpoint_modes[] = {"auto", "always", "never", NULL};
static const char *const dangerous_actions[] = {"contain", "ask", "deny", NULL};
static const char *const tiers[] = {"read-only", "project", "full", NULL};

const struct foreign_backend keys_foreign_backends[] = {
    {"sandbox-exec", "macOS"}, {"windows-native", "Windows"}, {0}};

/* clang-format off */
const struct key keys[KEY_COUNT] = {
    [KEY_ENABLED] = {
        .name = "tools.sandbox.enabled", .flag = "--sandbox", .letter = 's',
        .help = "Turn the sandbox on",
        .type = TYPE_SWITCH, .leeway = LEEWAY_TURN_ON, .fallback = "true"},
    [KEY_BACKEND] = {
        .name = "qodersbx.backend", .flag = "--backend", .operand = "NAME",
        .help = "What makes the sandbox",
        .type = TYPE_BACKEND, .leeway = LEEWAY_ENGINE, .choices = backends},
    [KEY_IMAGE] = {
        .name = "tools.sandbox.image", .flag = "--image", .operand = "REF",
        .help = "The container image, with tag or digest",
        .type = TYPE_IMAGE, .leeway = LEEWAY_LOCAL_IMAGE},
    [KEY_PRESETS] = {
        .name = "qodersbx.presets", .flag = "--preset", .operand = "NAME",
        .help = "Add a bundle of paths, variables and domains",
        .type = TYPE_NAME, .shape = SHAPE_REPLACING_LIST},
    [KEY_TASK] = {
        .name = "qodersbx.task", .flag = "--task", .operand = "NAME",
        .help = "Work in this private copy of the workspace",
        .type = TYPE_TEXT},

    [KEY_ALLOW_PATHS] = {
        .name = "tools.sandbox.allowedPaths", .flag = "--allow-path", .operand = "PATH",
        .help = "Allow reading and writing a path",
        .type = TYPE_PATH, .shape = SHAPE_REPLACING_LIST, .in_presets = true},
    [KEY_READ_PATHS] = {
        .name = "qodersbx.readOnlyPaths", .flag = "--read-path", .operand = "PATH",
        .help = "Allow reading a path",
        .type = TYPE_PATH, .shape = SHAPE_REPLACING_LIST, .in_presets = true},
    [KEY_DENY_PATHS] = {
        .name = "qodersbx.denyPaths", .flag = "--deny-path", .operand = "GLOB",
        .help = "Hide a path, whatever grants it",
        .type = TYPE_GLOB, .shape = SHAPE_ADDING_LIST, .leeway = LEEWAY_ANY, .in_presets = true},
    [KEY_UNHIDE_PATHS] = {
        .name = "qodersbx.unhidePaths", .flag = "--unhide", .operand = "PATH",
        .help = "Show a workspace file that is hidden by default",
        .type = TYPE_PATH, .shape = SHAPE_REPLACING_LIST, .in_presets = true},
    [KEY_VCS] = {
        .name = "qodersbx.vcs", .flag = "--vcs", .operand = "MODE",
        .help = "Access to .git and its kind",
        .type = TYPE_CHOICE, .leeway = LEEWAY_STRICTER, .choices = vcs_modes, .strictness = "120",
        .fallback = "read-only"},
    [KEY_DEVICES] = {
        .name = "qodersbx.devices", .flag = "--device", .operand = "PATH",
        .help = "Pass a device, or a folder of them, such as /dev/kvm",
        .type = TYPE_PATH, .shape = SHAPE_REPLACING_LIST},
    [KEY_GPUS] = {
        .name = "qodersbx.gpus", .flag = "--gpus",
        .help = "Pass the GPUs, with their driver's libraries",
        .type = TYPE_SWITCH, .fallback = "false"},

    [KEY_PASS_ENV] = {
        .name = "qodersbx.passEnv", .flag = "--env", .letter = 'e', .operand = "NAME[=VALUE]",
        .help = "Let a variable in, secret or not",
        .type = TYPE_VARIABLE, .shape = SHAPE_REPLACING_LIST, .in_presets = true},
    [KEY_KEYS] = {
        .name = "qodersbx.keys", .flag = "--key", .operand = "NAME[=HOST,...]",
        .help = "Let a key work for these hosts, and keep its value outside",
        .type = TYPE_KEY, .shape = SHAPE_ADDING_LIST, .is_literal = true, .in_presets = true},
    [KEY_SET_ENV] = {
        .name = "qodersbx.setEnv",
        .help = "Set variables inside",
        .type = TYPE_ASSIGNMENT, .shape = SHAPE_ADDING_LIST, .is_literal = true, .in_presets = true},
    [KEY_ENV_FILES] = {
        .name = "qodersbx.envFiles", .flag = "--env-file", .operand = "FILE[:NAME,...]",
        .help = "Pass a dotenv file's variables, or only these",
        .type = TYPE_PATH, .shape = SHAPE_REPLACING_LIST},
    [KEY_PASS_FDS] = {
        .name = "qodersbx.passFds", .flag = "--pass-fd", .operand = "N",
        .help = "Give the command this file descriptor too",
        .type = TYPE_COUNT, .shape = SHAPE_REPLACING_LIST},

    [KEY_NETWORK] = {
        .name = "qodersbx.network.mode", .flag = "--network", .operand = "MODE",
        .help = "Access to the network",
        .type = TYPE_CHOICE, .leeway = LEEWAY_NETWORK_OFF, .choices = network_modes,
        .fallback = "off"},
    [KEY_ALLOW_DOMAINS] = {
        .name = "qodersbx.network.allowDomains", .flag = "--allow-domain", .operand = "DOMAIN",
        .help = "Allow example.org, *.example.org or an address; :PORT is optional",
        .type = TYPE_DOMAIN, .shape = SHAPE_REPLACING_LIST, .in_presets = true},
    [KEY_DENY_DOMAINS] = {
        .name = "qodersbx.network.denyDomains", .flag = "--deny-domain", .operand = "DOMAIN",
        .help = "Refuse a domain, whatever allows it",
        .type = TYPE_DOMAIN, .shape = SHAPE_ADDING_LIST, .leeway = LEEWAY_ANY, .in_presets = true},
    [KEY_ALLOW_REQUESTS] = {
        .name = "qodersbx.network.allowRequests", .flag = "--allow-request", .operand = "RULE",
        .help = "Allow a host only such requests as 'GET example.org/v1/*'",
        .type = TYPE_REQUEST, .shape = SHAPE_ADDING_LIST, .in_presets = true},
    [KEY_HOST_PORTS] = {
        .name = "qodersbx.network.hostPorts", .flag = "--host-port", .operand = "[HOST:]N",
        .help = "Make a port of the host's loopback reachable inside",
        .type = TYPE_PORT_PAIR, .shape = SHAPE_REPLACING_LIST, .in_presets = true},
    [KEY_PUBLISH] = {
        .name = "qodersbx.network.publish", .flag = "--publish", .operand = "[HOST:]N",
        .help = "Make an inside port reachable on the host's loopback",
        .type = TYPE_PORT_PAIR, .shape = SHAPE_REPLACING_LIST, .in_presets = true},

    [KEY_MEMORY] = {
        .name = "qodersbx.limits.memory", .flag = "--memory", .operand = "SIZE",
        .help = "Limit memory, as in 512m",
        .type = TYPE_SIZE, .leeway = LEEWAY_LOWER, .is_limit = true},
    [KEY_CPUS] = {
        .name = "qodersbx.limits.cpus", .flag = "--cpus", .operand = "N",
        .help = "Limit processors, as in 1.5",
        .type = TYPE_CPUS, .leeway = LEEWAY_LOWER, .is_limit = true},
    [KEY_PIDS] = {
        .name = "qodersbx.limits.pids", .flag = "--pids", .operand = "N",
        .help = "Limit processes and threads",
        .type = TYPE_COUNT, .leeway = LEEWAY_LOWER, .is_limit = true},
    [KEY_TIMEOUT] = {
        .name = "qodersbx.limits.timeout", .flag = "--timeout", .operand = "TIME",
        .help = "End the command after this long, as in 90s",
        .type = TYPE_TIME, .leeway = LEEWAY_LOWER, .is_limit = true},

    /* Lower checkpoint limits protect less, so they need trust. */
    [KEY_CHECKPOINT] = {
        .name = "qodersbx.checkpoint", .flag = "--checkpoint", .operand = "WHEN",
        .help = "Save the workspace first",
        .type = TYPE_CHOICE, .choices = checkpoint_modes, .fallback = "auto"},
    [KEY_CHECKPOINT_FILE_SIZE] = {
        .name = "qodersbx.checkpointLimits.fileSize",
        .help = "A checkpoint leaves out, and names, any larger file",
        .type = TYPE_SIZE, .fallback = "256m"},
    [KEY_CHECKPOINT_TOTAL_SIZE] = {
        .name = "qodersbx.checkpointLimits.totalSize",
        .help = "The room for one workspace's checkpoints",
        .type = TYPE_SIZE, .fallback = "4g"},
    [KEY_CHECKPOINT_KEEP] = {
        .name = "qodersbx.checkpointLimits.keep",
        .help = "How many checkpoints are kept for one workspace",
        .type = TYPE_COUNT, .fallback = "30"},

    [KEY_DANGEROUS] = {
        .name = "qodersbx.commands.dangerous", .flag = "--dangerous", .operand = "ACTION",
        .help = "What to do with a dangerous command",
        .type = TYPE_CHOICE, .leeway = LEEWAY_STRICTER, .choices = dangerous_actions,
        .strictness = "012", .fallback = "contain"},
    [KEY_ALLOW_COMMANDS] = {
        .name = "qodersbx.commands.allow",
        .help = "The only command lines that may run",
        .type = TYPE_TEXT, .shape = SHAPE_INTERSECTING_LIST, .leeway = LEEWAY_ANY,
        .is_literal = true},
    [KEY_DENY_COMMANDS] = {
        .name = "qodersbx.commands.deny",
        .help = "Command lines that never run",
        .type = TYPE_TEXT, .shape = SHAPE_ADDING_LIST, .leeway = LEEWAY_ANY, .is_literal = true},
    [KEY_RULES] = {
        .name = "qodersbx.commands.rules",
        .help = "Commands to deny, ask about, allow, or give settings of their own",
        .type = TYPE_RULE, .shape = SHAPE_ADDING_LIST, .leeway = LEEWAY_RESTRICTING_RULES,
        .is_literal = true},
    [KEY_CHECKS] = {
        .name = "qodersbx.checks",
        .help = "Commands that must pass before a task is applied",
        .type = TYPE_TEXT, .shape = SHAPE_ADDING_LIST, .is_literal = true},
    [KEY_UNATTENDED] = {
        .name = "qodersbx.unattended", .flag = "--unattended",
        .help = "Nobody is watching: stay on, refuse --yes and --escalate",
        .type = TYPE_SWITCH, .fallback = "false"},
    [KEY_EVENTS] = {
        .name = "qodersbx.events", .flag = "--events", .operand = "FILE",
        .help = "Append what happens to a file, one JSON object a line",
        .type = TYPE_PATH},
    [KEY_AUDIT_KEEP] = {
        .name = "qodersbx.audit.keep",
        .help = "The least time for which a record of the audit log is kept",
        .type = TYPE_TIME, .fallback = "90d", .is_users_own = true},
    [KEY_AUDIT_SYSLOG] = {
        .name = "qodersbx.audit.syslog",
        .help = "Send each record of the audit log to syslog too",
        .type = TYPE_SWITCH, .fallback = "false"},
    [KEY_REVIEW_URL] = {
        .name = "qodersbx.review.url",
        .help = "The base of a chat-completions API that reviews flagged commands",
        .type = TYPE_URL},
    [KEY_REVIEW_MODEL] = {
        .name = "qodersbx.review.model",
        .help = "The model that reviews",
        .type = TYPE_TEXT},
    [KEY_REVIEW_KEY] = {
        .name = "qodersbx.review.apiKeyEnv",
        .help = "The variable that holds that API's key",
        .type = TYPE_VARIABLE},

    [KEY_MCP_TIER] = {
        .name = "qodersbx.mcp.tier", .flag = "--tier", .operand = "TIER",
        .help = "An MCP server's tools",
        .type = TYPE_CHOICE, .leeway = LEEWAY_STRICTER, .choices = tiers, .strictness = "210",
        .fallback = "project"},
    [KEY_ALLOW_TOOLS] = {
        .name = "qodersbx.mcp.allowTools", .flag = "--allow-tool", .operand = "GLOB",
        .help = "Offer an MCP tool, whatever its tier",
        .type = TYPE_TEXT, .shape = SHAPE_REPLACING_LIST, .is_literal = true},
    [KEY_DENY_TOOLS] = {
        .name = "qodersbx.mcp.denyTools", .flag = "--deny-tool", .operand = "GLOB",
        .help = "Withhold an MCP tool, whatever allows it",
        .type = TYPE_TEXT, .shape = SHAPE_ADDING_LIST, .leeway = LEEWAY_ANY, .is_literal = true},
    [KEY_MCP_TIMEOUT] = {
        .name = "qodersbx.mcp.timeout",
        .help = "How long an MCP request may go without a sign of life",
        .type = TYPE_TIME, .fallback = "10m"},

    [KEY_SERVE_LISTEN] = {
        .name = "qodersbx.serve.listen", .flag = "--listen", .operand = "ADDRESS:PORT",
        .help = "Where serve listens",
        .type = TYPE_TEXT, .fallback = "127.0.0.1:8878", .is_users_own = true},
    [KEY_SERVE_FOLDERS] = {
        .name = "qodersbx.serve.folders",
        .help = "The folders that serve may change",
        .type = TYPE_PATH, .shape = SHAPE_REPLACING_LIST, .is_users_own = true},
    [KEY_SERVE_COMMANDS] = {
        .name = "qodersbx.serve.commands",
        .help = "The command lines that a bundle may ask serve to run",
        .type = TYPE_TEXT, .shape = SHAPE_REPLACING_LIST, .is_literal = true, .is_users_own = true},

    [KEY_IDLE_TIMEOUT] = {
        .name = "qodersbx.idleTimeout",
        .help = "A warm sandbox ends after this long unused",
        .type = TYPE_TIME, .fallback = "10m"},
    [KEY_LXC_NAME] = {
        .name = "qodersbx.lxc.name",
        .help = "The running LXC container",
        .type = TYPE_NAME},
    [KEY_LXC_PATH] = {
        .name = "qodersbx.lxc.path",
        .help = "That container's lxcpath",
        .type = TYPE_PATH},
    [KEY_KUBERNETES_CONTEXT] = {
        .name = "qodersbx.kubernetes.context",
        .help = "The context of kubectl that names the cluster",
        .type = TYPE_TEXT},
    [KEY_KUBERNETES_NAMESPACE] = {
        .name = "qodersbx.kubernetes.namespace",
        .help = "The namespace of the pods",
        .type = TYPE_NAME},
    [KEY_KUBERNETES_RUNTIME_CLASS] = {
        .name = "qodersbx.kubernetes.runtimeClass",
        .help = "Their runtime class, such as gvisor",
        .type = TYPE_NAME},
    [KEY_KUBERNETES_NODES] = {
        .name = "qodersbx.kubernetes.nodeSelector",
        .help = "Labels that their nodes must have",
        .type = TYPE_ASSIGNMENT, .shape = SHAPE_ADDING_LIST, .is_literal = true},
    [KEY_KUBERNETES_TIMEOUT] = {
        .name = "qodersbx.kubernetes.startTimeout",
        .help = "How long a pod may wait for a node and its image",
        .type = TYPE_TIME, .fallback = "5m"},
    [KEY_TOOL_SANDBOXING] = {
        .name = "security.toolSandboxing",
        .help = "Leave an agent on the host, and confine its shell commands",
        .type = TYPE_SWITCH, .fallback = "false"},

    [KEY_COMMAND] = {
        .name = "tools.sandbox.command",
        .help = "The backend, unless qodersbx.backend names one",
        .type = TYPE_BACKEND, .choices = backends},
    [KEY_FLAT_ALLOW_PATHS] = {
        .name = "tools.sandboxAllowedPaths",
        .help = "Adds to tools.sandbox.allowedPaths",
        .type = TYPE_PATH, .shape = SHAPE_REPLACING_LIST, .in_presets = true},
    [KEY_NETWORK_ACCESS] = {
        .name = "tools.sandbox.networkAccess",
        .help = "The network is full or off, unless qodersbx.network.mode says",
        .type = TYPE_SWITCH},
    [KEY_FLAT_NETWORK_ACCESS] = {
        .name = "tools.sandboxNetworkAccess",
        .help = "As tools.sandbox.networkAccess, which wins",
        .type = TYPE_SWITCH},
};
/* clang-format on */

const char *keys_choices(struct arena *arena, const struct key *key)
{
    const char *text = key->choices[0];
    for (const char *const *choice = key->choices + 1; *choice; choice++)
        text = arena_format(arena, "%s%s%s", text, choice[1] ? ", " : " or ", *choice);
    return text;
}

const char *keys_foreign_platform(const char *backend)
{
    const struct foreign_backend *each = keys_foreign_backends;
    while (each->name && !text_equal(each->name, backend))
        each++;
    return each->platform;
}

const char *settings_network_name(const struct network_settings *network)
{
    return network_modes[network->asks ? NETWORK_ASK : network->mode];
}

const char *settings_lxc_name(const struct settings *settings)
{
    return settings->lxc_name ?: settings->image.value ?: "qoder-sandbox";
}
