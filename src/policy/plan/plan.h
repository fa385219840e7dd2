/* The plan: all that a sandbox gets, decided once, before anything starts. Runtimes carry it out
 * and decide no policy. */
#pragma once

#include "base/sha256.h"
#include "policy/settings/settings.h"

#include <sys/types.h>

/* Inside every sandbox. No workspace or grant may lie at or under it. */
#define PLAN_OWN_FOLDER "/.qodersbx"
#define PLAN_HOME PLAN_OWN_FOLDER "/home"
#define PLAN_INIT PLAN_OWN_FOLDER "/init"
/* On another machine, where the rest of our folder is the command's to write. */
#define PLAN_DOOR PLAN_OWN_FOLDER "/door"
#define PLAN_FAR_INIT PLAN_DOOR "/init"
#define PLAN_STATX PLAN_OWN_FOLDER "/statx.so"  /* under gVisor; see guest/statx */
#define PLAN_OBJECTS PLAN_OWN_FOLDER "/objects" /* those that a task's repositories borrow */
#define PLAN_PINS PLAN_OWN_FOLDER "/pins"
#define PLAN_POLICY PLAN_OWN_FOLDER "/policy"
/* What a confined agent runs as its hook, and with a number as each of its MCP servers. Their
 * sockets, which protocol/setup.h names, lie in the third. */
#define PLAN_HOOK PLAN_OWN_FOLDER "/hook"
#define PLAN_SERVER PLAN_OWN_FOLDER "/mcp-"
#define PLAN_SOCKETS PLAN_OWN_FOLDER "/run"
/* Where requests are inspected: a folder with these two, which the key process writes. */
#define PLAN_AUTHORITY PLAN_OWN_FOLDER "/authority"
#define PLAN_BUNDLE_NAME "bundle.pem"
#define PLAN_JAVA_STORE_NAME "cacerts"

/* /etc/resolv.conf, unless the network is full. No domain is searched, so each name is asked once.
 */
#define PLAN_RESOLVER "nameserver 127.0.0.1\nsearch .\noptions timeout:5 attempts:2\n"
#define PLAN_ZONES "/usr/share/zoneinfo"

/* Where init's relay listens inside, when the network is proxied. */
enum { PLAN_PROXY_PORT = 8877 };

/* What the sandbox's root folder is made of. */
enum root_kind {
    ROOT_HOST,      /* an empty one, with the host's system folders among the mounts */
    ROOT_IMAGE,     /* an image's */
    ROOT_CONTAINER, /* a running container's */
};

enum mount_kind {
    MOUNT_BIND,    /* `source` appears at `path`; a hidden file is a bind of its stand-in */
    MOUNT_SCRATCH, /* an empty, private, writable tmpfs, mode 1777, that allows execution */
    MOUNT_COVER,   /* an empty read-only tmpfs that hides a folder; later mounts may lie in it */
    MOUNT_LINK,    /* a link to `source`; only with ROOT_HOST, and never inside a bind */
};

enum access { ACCESS_READ_WRITE, ACCESS_READ_ONLY, ACCESS_HIDDEN };

struct mount {
    enum mount_kind kind;
    enum access access; /* all but ACCESS_READ_WRITE are mounted read-only */
    const char *path;   /* inside; clean, and leads through no link of ours */
    const char *source; /* of a bind: a real path on the host */
    bool is_folder;
    bool is_device; /* a bind of a device, which works only with ACCESS_READ_WRITE */
    /* Of the host file that the plan saw: the source, or what is hidden. Zero for files of ours. */
    dev_t device;
    ino_t inode;
    /* Of a file of ours, which plan_prepare() writes to `source`. */
    const char *content;
    const char *copy_of; /* the host's file that `content` is an edited copy of */
    const char *link;    /* a link of ours, for remount_guards() to mount on top of this guard */
    const char *reason;
    const char *remedy;  /* the flag that gives more access, or NULL */
    bool is_guard;       /* it holds back or pins a part of what another mount shows */
    bool is_private;     /* its source is a folder of ours, which stands in for one of the host */
    bool is_setup;       /* it shows the host's, though it lies in a folder of ours */
    bool is_pin;         /* it only keeps a folder from being moved */
    bool is_per_sandbox; /* its source is made for each sandbox, so plans differ in that alone */
};

static inline bool mount_passes_device(const struct mount *mount)
{
    return mount->is_device && mount->access == ACCESS_READ_WRITE;
}

struct plan_user {
    uid_t uid;
    gid_t gid;
    VECTOR(gid_t) groups;
    const char *name;
};

/* The part of the plan that follows from the backend. */
struct plan_target {
    const char *backend;
    enum root_kind root;
    const char *image; /* NULL unless an engine runs it; with ROOT_HOST, SETTINGS_HOST_IMAGE */
    /* A guard is lost when the host moves its folder. No command may then move one, so that a move
     * is known to be the host's. */
    bool moves_lose_guards;
    /* It runs on another machine, with copies in place of mounts. Guards then hold on the way there
     * and back. */
    bool is_remote;
    bool is_warm;             /* ports may join it later */
    bool mounts_from_outside; /* the host can add mounts while the sandbox runs */
    bool watchers_must_poll;  /* inotify does not tell of what the host changes */
};

struct plan {
    const struct settings *settings; /* the workspace, network and limits are as given there */
    struct plan_target target;
    struct plan_user user;
    /* Parents before children. /proc, /sys and /dev are the runtime's; /dev/shm is listed. */
    VECTOR(struct mount) mounts;
    bool needs_nvidia_driver;    /* the engine is to add its libraries to the image */
    const char *folder;          /* where the command starts */
    struct strings environment;  /* NAME=VALUE; the run adds SANDBOX, init the image's own */
    const char *zone_rule;       /* stands for TZ where the container lacks that zone; or NULL */
    struct strings keys;         /* the names for which init has a stand-in */
    struct strings certificates; /* host files that the user's tools are set to trust */
    struct strings removed;      /* names */
    struct strings warnings;     /* plan_prepare() says them */
    struct plan_notes *notes;    /* what only this layer reads */
    struct mount_index *index;   /* of the mounts, by path; mount_index.c keeps it */
};

/* Whether the network "full" is the host's own, loopback included, and not a container's. */
static inline bool plan_is_beside_host(const struct plan *plan)
{
    return plan->target.root == ROOT_HOST && !plan->target.image;
}

/* Reads the host and changes nothing. */
bool plan_build(struct arena *arena, const struct settings *settings,
                const struct plan_target *target, struct plan *plan, struct error *error);
/* What a scan of the workspace found, as real paths. */
struct plan_findings {
    struct strings named;  /* entries whose names get a rule */
    struct strings closed; /* folders that could not be read */
};
/* The same with findings that are fresh from a warm sandbox's keeper; NULL if there are none. */
bool plan_build_from(struct arena *arena, const struct settings *settings,
                     const struct plan_target *target, const struct plan_findings *findings,
                     struct plan *plan, struct error *error);
/* For a sandbox that serves another: it can write nothing of the host's, and has a fresh home, in
 * which the other cannot have left anything. */
void plan_make_read_only(struct arena *arena, struct plan *plan);
/* Writes what the mounts need in the state folder: the private home, and our own files. */
bool plan_prepare(struct arena *arena, const struct plan *plan, struct error *error);
/* For a call in a warm sandbox: brings the copies of the user's settings up to date, and the caches
 * of a tool that the command line names. */
void plan_refresh_home(struct arena *arena, const struct plan *plan, const char *command_line);
/* Both are equal for two plans exactly when one sandbox can serve both. The first covers what a
 * running sandbox cannot change, and the second its guards. The environment, the folder, the ports
 * and the time-out belong to each command, and do not count. Nor does which file is under a guard,
 * since a running sandbox keeps its guards on whatever is there. */
struct sha256_hex plan_fingerprint(const struct plan *plan);
struct sha256_hex plan_fingerprint_guards(const struct plan *plan);

/* The allowed domains are in neither, since `allow --save` changes them in a running sandbox too.
 * Theirs is the sum of each one's. */
uint64_t plan_fingerprint_domains(const struct plan *plan);
uint64_t plan_fingerprint_domain(const char *pattern);
/* On the host: the source of PLAN_AUTHORITY. */
const char *plan_authority_folder(struct arena *arena, const struct plan *plan);

/* The innermost mount that holds `path`, a clean path inside; NULL if there is none. */
const struct mount *plan_mount_of(const struct plan *plan, const char *path);

/* With ROOT_HOST the mounts see to /etc/passwd and /etc/group. Other runtimes pass the root's own
 * files, or "", to get them with the user's entry. */
const char *plan_passwd(struct arena *arena, const struct plan *plan, const char *original);
const char *plan_group(struct arena *arena, const struct plan *plan, const char *original);

/* The policy as a short text for a system prompt. It is also inside, at PLAN_POLICY. */
const char *plan_prompt(struct arena *arena, const struct plan *plan);

struct plan_answer {
    bool allowed;
    const char *verdict; /* "read-only", "removed", ... */
    const char *reason;
    const char *remedy; /* the options that change it, or NULL */
};

/* `path` is absolute, and need not exist. */
struct plan_answer plan_why_path(struct arena *arena, const struct plan *plan, const char *path);
struct plan_answer plan_why_variable(struct arena *arena, const struct plan *plan,
                                     const char *name);
/* "read-write", "read-only" or "hidden". */
const char *plan_access_name(enum access access);

/* After each command: names protected files that appeared, and sets aside those that would
 * redirect git. */
void plan_review(struct arena *arena, const struct plan *plan);
/* Before and after each command: the stand-ins for $GITHUB_OUTPUT and its kind. */
void plan_make_step_files(struct arena *arena, const struct plan *plan);
void plan_tell_of_step_files(struct arena *arena, const struct plan *plan);
/* Brings the harmless settings that git made inside to the host, and the host's changes inside. Its
 * lines go to plan_keep_line(). Only the review `tells` of the settings that stay inside. */
bool plan_merge_git_copies(const struct plan *plan, bool tells, struct error *error);
/* Keeps a line for the next command that starts or ends in the workspace to say. */
void plan_keep_line(const struct plan *plan, const char *line);
void plan_tell_kept_lines(const struct plan *plan, const char *preface);
