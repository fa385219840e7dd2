/* What the user asked for: flags, environment and files, filtered by trust and merged. */
#pragma once

#include "base/error.h"
#include "base/sha256.h"
#include "base/text.h"

/* An origin names where a value came from, for messages: "--allow-path", "QODER_SANDBOX",
 * "preset npm", or a settings file's path. It is NULL for a default. */
struct setting {
    const char *value;
    const char *origin;
};

struct setting_list {
    VECTOR(struct setting);
};

/* A host path that is shown at another path inside. */
struct extra_mount {
    const char *source;
    const char *target;
    bool writable;
    const char *origin;
};

/* Where an agent's login lasts. Only a run with that agent's preset gets it, writable. */
struct login_folder {
    const char *source; /* under the state folder; may not exist yet */
    const char *target; /* inside, beside the private home */
    const char *origin;
};

struct port_pair {
    uint16_t host;
    uint16_t inside;
};

struct port_pairs {
    VECTOR(struct port_pair);
};

enum vcs_mode { VCS_READ_ONLY, VCS_HIDDEN, VCS_WRITABLE };
/* NETWORK_ASK is only ever asked for. In the settings it is NETWORK_PROXIED, with `asks`. */
enum network_mode {
    NETWORK_OFF,
    NETWORK_NONE,
    NETWORK_PROXIED,
    NETWORK_LOCALHOST,
    NETWORK_FULL,
    NETWORK_ASK
};
enum checkpoint_mode { CHECKPOINT_AUTO, CHECKPOINT_ALWAYS, CHECKPOINT_NEVER };
enum dangerous_action { DANGEROUS_CONTAIN, DANGEROUS_ASK, DANGEROUS_DENY };

struct network_settings {
    enum network_mode mode;
    const char *origin;
    struct setting_list allow_domains;
    struct setting_list deny_domains;
    struct port_pairs host_ports;
    struct port_pairs published;
    const char *proxy_command;
    bool asks;                    /* a connection to an unlisted host waits for `qodersbx allow` */
    struct setting_list keys;     /* see key_grant.h; each has its hosts */
    struct setting_list requests; /* see formats/request_rule.h */
};

/* Whether requests to some hosts are read, by the key process. */
static inline bool network_is_inspected(const struct network_settings *network)
{
    return network->mode != NETWORK_FULL && (network->keys.count || network->requests.count);
}

static inline bool network_mode_is_off(enum network_mode mode)
{
    return mode == NETWORK_OFF || mode == NETWORK_NONE;
}

/* Whether a command can connect to anything outside its sandbox. */
static inline bool network_is_open(const struct network_settings *network)
{
    return !network_mode_is_off(network->mode) || network->host_ports.count;
}

/* Zero is no limit. */
struct limits {
    uint64_t memory_bytes;
    unsigned milli_cpus;
    unsigned pids;
    uint64_t timeout_ms;
};

struct checkpoint_settings {
    enum checkpoint_mode mode;
    uint64_t max_file_bytes;
    uint64_t max_total_bytes;
    unsigned keep;
};

struct command_settings {
    enum dangerous_action dangerous;
    bool has_allow_list; /* an empty one lets nothing run */
    struct setting_list allow;
    struct setting_list deny;
    struct setting_list rules; /* see command_rule.h; the managed policy keeps its own */
};

/* The files of the managed policy, whose requirements all hold together. */
struct managed {
    VECTOR(struct managed_file);
    struct sha256_hex stamp;
};

struct review_settings {
    const char *url; /* NULL: review is off */
    const char *model;
    const char *api_key_variable;
};

struct event_settings {
    const char *path;      /* absolute, and not resolved; NULL: there is no such file */
    uint64_t shared_inode; /* where the path is another process's descriptor, its file's; else 0 */
};

struct audit_settings {
    uint64_t keep_ms;
    bool syslog;
    const char *session; /* NULL: each run is one, or the life of its warm sandbox */
    const char *agent;   /* or NULL */
    const char *user;    /* of the service, or NULL */
    const char *server;  /* of MCP, or NULL */
};

struct serve_settings {
    const char *listen;
    struct setting_list folders;
    struct setting_list commands;
};

/* NULL leaves each to kubectl, or to the cluster. */
struct kubernetes_settings {
    const char *context;
    const char *namespace;
    const char *runtime_class;
    struct setting_list node_selector; /* LABEL=VALUE */
    uint64_t start_timeout_ms;
};

enum mcp_tier { TIER_READ_ONLY, TIER_PROJECT, TIER_FULL };

struct mcp_settings {
    enum mcp_tier tier;
    const char *tier_origin;
    struct setting_list allow_tools;
    struct setting_list deny_tools;
    uint64_t timeout_ms;
};

/* In no snapshot, as are the two before. */
struct task_settings {
    const char *name;       /* or NULL; the workspace is its copy only after task_view() */
    struct strings objects; /* as in struct task */
    struct setting_list checks;
};

/* Three real paths, which are one and the same when the work is done in the user's own folder. */
struct workspace {
    const char *identity; /* the project as the user knows it: its state and records go by this */
    const char *files;    /* where its files are on this host, which may be a copy */
    const char *inside;   /* where a sandbox shows them */
};

static inline struct workspace workspace_at(const char *folder)
{
    return (struct workspace){folder, folder, folder};
}

/* The image that stands for the host's own programs, as the native backend shows them. */
#define SETTINGS_HOST_IMAGE "host"

/* A new field needs a line in snapshot.c. */
struct settings {
    const char *home;   /* a real path, as are the next three */
    const char *folder; /* the current one */
    struct workspace workspace;
    const char *workspace_named; /* --workspace before its links were followed, or NULL */
    const char *config_folder;   /* holds the user's settings.json */
    bool trusted;                /* the project's settings and its sandbox.Dockerfile */
    const char *recipe;          /* that file's content as it was trusted; else NULL */

    bool enabled;
    const char *enabled_origin;
    bool enforced;          /* only a sandbox of our own counts as one that we are in already */
    struct setting backend; /* no value: the first that works */
    struct setting image;   /* no value: the project's recipe, or the default */
    bool image_must_be_local;
    bool may_travel;          /* the user has named the backend, so it may be on another machine */
    bool needs_host_programs; /* no backend with a root of its own is picked unasked */
    const char *lxc_name;     /* NULL where unset, as is the next */
    const char *lxc_path;
    struct kubernetes_settings kubernetes;

    /* Absolute and expanded, but not resolved: they may be links, or missing. */
    struct setting_list allow_paths;
    struct setting_list read_paths;
    struct setting_list deny_paths;    /* glob(7) patterns: a backslash quotes what follows */
    struct setting_list protect_paths; /* such patterns, of what is to be read-only */
    struct setting_list unhide_paths;
    VECTOR(struct extra_mount) extra_mounts;
    VECTOR(struct login_folder) logins;
    /* Real paths of all that a sandbox with these settings can write; for process_find(). */
    struct strings writable;
    enum vcs_mode vcs;
    const char *vcs_origin;
    struct setting_list devices;
    struct setting gpus; /* has a value only if they are asked for */

    struct strings presets; /* the names of those in use */

    struct setting_list pass_env;  /* NAME */
    struct setting_list set_env;   /* NAME=VALUE; the last one wins */
    struct setting_list block_env; /* NAME, in any letter case; the two above win */
    struct setting_list env_files; /* PATH[:NAME,...]; see env_files_apply() */
    struct setting_list pass_fds;  /* numbers */

    struct network_settings network;
    struct limits limits;
    struct setting_list written_limits; /* for their origins; no time-out */
    uint64_t idle_timeout_ms;
    struct checkpoint_settings checkpoint;
    struct command_settings commands;
    struct review_settings review;
    struct event_settings events;
    struct audit_settings audit;
    struct serve_settings serve;
    struct mcp_settings mcp;
    struct task_settings task;
    bool tool_sandboxing;
    bool unattended;

    /* The merged sources before the presets, for load_widen(). NULL: no rule may add to them. */
    struct layer *asked;
    struct agent_setup *agent; /* of one that is confined whole, or NULL; in no snapshot */
    struct managed managed;    /* in no snapshot: each process reads it anew */
};

/* As --network takes it. */
const char *settings_network_name(const struct network_settings *network);
/* The container that the lxc backend enters. */
const char *settings_lxc_name(const struct settings *settings);
