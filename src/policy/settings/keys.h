/* Every setting, once: its key, its flag, its type and how layers combine it. The readers, the
 * help, the completions and the schema all come from this table. */
#pragma once

#include "base/text.h"

/* In the order of --help. */
enum key_id {
    KEY_ENABLED,
    KEY_BACKEND,
    KEY_IMAGE,
    KEY_PRESETS,
    KEY_TASK,
    KEY_ALLOW_PATHS,
    KEY_READ_PATHS,
    KEY_DENY_PATHS,
    KEY_UNHIDE_PATHS,
    KEY_VCS,
    KEY_DEVICES,
    KEY_GPUS,
    KEY_PASS_ENV,
    KEY_KEYS,
    KEY_SET_ENV,
    KEY_ENV_FILES,
    KEY_PASS_FDS,
    KEY_NETWORK,
    KEY_ALLOW_DOMAINS,
    KEY_DENY_DOMAINS,
    KEY_ALLOW_REQUESTS,
    KEY_HOST_PORTS,
    KEY_PUBLISH,
    KEY_MEMORY,
    KEY_CPUS,
    KEY_PIDS,
    KEY_TIMEOUT,
    KEY_CHECKPOINT,
    KEY_CHECKPOINT_FILE_SIZE,
    KEY_CHECKPOINT_TOTAL_SIZE,
    KEY_CHECKPOINT_KEEP,
    KEY_DANGEROUS,
    KEY_ALLOW_COMMANDS,
    KEY_DENY_COMMANDS,
    KEY_RULES,
    KEY_CHECKS,
    KEY_UNATTENDED,
    KEY_EVENTS,
    KEY_AUDIT_KEEP,
    KEY_AUDIT_SYSLOG,
    KEY_REVIEW_URL,
    KEY_REVIEW_MODEL,
    KEY_REVIEW_KEY,
    KEY_MCP_TIER,
    KEY_ALLOW_TOOLS,
    KEY_DENY_TOOLS,
    KEY_MCP_TIMEOUT,
    KEY_SERVE_LISTEN,
    KEY_SERVE_FOLDERS,
    KEY_SERVE_COMMANDS,
    KEY_IDLE_TIMEOUT,
    KEY_LXC_NAME,
    KEY_LXC_PATH,
    KEY_KUBERNETES_CONTEXT,
    KEY_KUBERNETES_NAMESPACE,
    KEY_KUBERNETES_RUNTIME_CLASS,
    KEY_KUBERNETES_NODES,
    KEY_KUBERNETES_TIMEOUT,
    KEY_TOOL_SANDBOXING,
    /* Other spellings, which reading a file folds into those above. */
    KEY_COMMAND,
    KEY_FLAT_ALLOW_PATHS,
    KEY_NETWORK_ACCESS,
    KEY_FLAT_NETWORK_ACCESS,
    KEY_COUNT,
};

/* Of the value, or of each item of a list. */
enum key_type {
    TYPE_SWITCH,
    TYPE_CHOICE,
    TYPE_BACKEND,
    TYPE_TEXT,
    TYPE_NAME,
    TYPE_IMAGE,
    TYPE_URL,
    TYPE_PATH,
    TYPE_GLOB,
    TYPE_VARIABLE,
    TYPE_ASSIGNMENT, /* NAME=VALUE; in a file, the list is an object */
    TYPE_KEY,        /* see key_grant.h; an object too */
    TYPE_DOMAIN,
    TYPE_REQUEST,
    TYPE_RULE, /* see command_rule.h */
    TYPE_PORT,
    TYPE_PORT_PAIR,
    TYPE_COUNT,
    TYPE_CPUS,
    TYPE_SIZE,
    TYPE_TIME,
    TYPE_FIRST_NUMERIC = TYPE_PORT, /* from here on, a file may give a number or a string */
};

/* What a higher file does to a lower one's value. */
enum key_shape {
    SHAPE_SINGLE,
    SHAPE_REPLACING_LIST,
    SHAPE_ADDING_LIST,
    SHAPE_INTERSECTING_LIST,
};

/* What project settings may do with a key before they are trusted. */
enum key_leeway {
    LEEWAY_NONE,
    LEEWAY_ANY, /* every value restricts */
    LEEWAY_TURN_ON,
    LEEWAY_LOWER,
    LEEWAY_STRICTER, /* a choice of no less `strictness` */
    LEEWAY_NETWORK_OFF,
    LEEWAY_LOCAL_IMAGE,
    LEEWAY_ENGINE,
    LEEWAY_RESTRICTING_RULES,
};

struct key {
    const char *name; /* "qodersbx.network.mode" */
    const char *flag; /* or NULL */
    char letter;
    const char *operand; /* what the flag takes, in --help */
    const char *help;
    enum key_type type;
    enum key_shape shape;
    enum key_leeway leeway;
    const char *const *choices; /* in the order of their enum; ends with NULL */
    const char *strictness;     /* a digit for each choice */
    const char *fallback;       /* the default, as a user would write it */
    bool is_limit;              /* takes "none" */
    bool is_literal;            /* a shell's text, in which a dollar sign is the shell's */
    bool in_presets;
    bool is_users_own; /* it holds beyond any one project, so none may set it */
};

extern const struct key keys[KEY_COUNT];

struct foreign_backend {
    const char *name;
    const char *platform;
};

/* Those of Qoder CLI that Linux lacks; ends with a NULL name. */
extern const struct foreign_backend keys_foreign_backends[];

#define EACH_KEY(id) for (enum key_id id = 0; id < KEY_COUNT; id++)

/* "a, b or c" */
const char *keys_choices(struct arena *arena, const struct key *key);
/* NULL unless the backend is a foreign one. */
const char *keys_foreign_platform(const char *backend);
