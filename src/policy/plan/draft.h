/* A plan while it is being built, and the steps that build it. Private to this layer. */
#pragma once

#include "base/map.h"
#include "formats/table.h"
#include "policy/plan/plan.h"
#include "policy/settings/workspace_paths.h"

/* A link or a file that plan_prepare() puts in the private home. */
struct home_entry {
    const char *name;    /* relative to the home */
    const char *target;  /* of a link */
    const char *content; /* of a file */
    size_t length;       /* of that */
    bool displaces;      /* what the sandbox left under that name is moved aside */
};

/* A file that plan_prepare() writes in the state folder for the next plan to read. */
struct record {
    const char *path;
    const char *bytes;
    size_t length;
    bool is_cache; /* losing it costs only time */
};

struct withheld_variable {
    const char *name;
    const char *reason;
    bool is_secret;
};

/* A file that would redirect version control, should a command make it or replace it. */
struct git_redirect {
    const char *path;
    const char *link; /* what it held at the start, if it was a link */
};

/* A start-up file that no mount can hold, since it is missing or a link. */
struct startup_watch {
    const char *path;
    struct sha256_hex target; /* of where it leads */
};

struct hook_file {
    const char *name;
    mode_t mode;
    const char *content; /* or a link's target */
    size_t length;
};

/* A private folder of hooks, and what plan_prepare() first puts in it. */
struct hook_copy {
    const char *path;
    VECTOR(struct hook_file) files;
};

struct plan_notes {
    const char *state;           /* state_folder() */
    const char *workspace_state; /* state_workspace_folder() */
    const char *sockets;         /* state_socket_folder() */
    const char *home;            /* the private one, on the host */
    struct strings granted;      /* real paths that the user named, to read or to write */
    struct strings writable;     /* those to write */
    struct strings needed;       /* folders that must exist before they can be mounted or covered */
    struct setting_list denied;  /* real, but under the identity; each with its reason */
    VECTOR(struct home_entry) home_entries;
    VECTOR(struct record) records;
    VECTOR(struct hook_copy) hook_copies;
    VECTOR(struct withheld_variable) withheld;
    struct strings step_files; /* the variables that name a stand-in */
    struct user_setup *setup;
    struct strings repositories; /* the git folders that are guarded */
    /* For plan_review(). */
    struct scan *scan;
    VECTOR(struct git_redirect) redirects;
    VECTOR(struct startup_watch) startup;
    struct strings git_folders;   /* writable ones */
    struct strings worktrees;     /* those that they had */
    const char *checkout_outside; /* the top of a repository of which only the workspace is shown */
    const char *signing_remedy;   /* if the user signs commits, and git inside cannot */
    struct map git_links;         /* "PATH -> TARGET" for each link that they had */
    struct strings git_copies;    /* their configuration files that have a private copy */
};

struct draft {
    struct arena *arena;
    const struct settings *settings;
    const struct workspace *workspace; /* of the settings */
    struct plan *plan;
    struct plan_notes *notes;
    struct error *error;
    const struct plan_findings *findings; /* in place of a scan of our own, or NULL */
    struct strings changeable;            /* host folders in which a sandbox may have made a link */
    struct table host_variables;
    struct strings toolchain_variables; /* NAME=VALUE */
    struct strings configs;             /* files to be shown without their credentials */
    struct strings pinned;              /* folders inside that must stay where they are */
    struct strings unreachable;         /* paths to guard that lie behind a closed folder */
    struct strings uneditable;          /* what a rule of the user's makes read-only */
    struct git_user *git_user;          /* the user's git settings */
    struct strings template_copies;     /* named as secrets, and left visible */
    bool overflows;                     /* there are too many guards, and no more are added */
};

#define DRAFT_WARN(draft, ...) \
    strings_add((draft)->arena, &(draft)->plan->warnings, arena_format((draft)->arena, __VA_ARGS__))

static inline const char *draft_origin(const char *origin)
{
    return origin ? origin : "settings";
}

/* The steps, in order. Those that show things come before those that guard parts of them. */
void user_setup_start(struct draft *draft);
bool grants_add(struct draft *draft);
void system_add(struct draft *draft);
void aliases_add(struct draft *draft);
void toolchains_add(struct draft *draft);
bool grants_add_moved(struct draft *draft);
bool devices_add(struct draft *draft);
void user_setup_show(struct draft *draft);
void agent_mounts_show(struct draft *draft);
void user_add(struct draft *draft);
void git_user_show(struct draft *draft);
void resolver_add(struct draft *draft);
void key_plan_add(struct draft *draft);
void system_guard(struct draft *draft);
bool workspace_guard(struct draft *draft);
void private_guard(struct draft *draft);
void startup_guard(struct draft *draft); /* a part of private_guard() */
bool deny_guard(struct draft *draft);
void workspace_guard_copies(struct draft *draft); /* those of templates that are denied */
void agent_mounts_guard(struct draft *draft);
void ssh_add(struct draft *draft);
void git_user_add(struct draft *draft);
void zone_add(struct draft *draft);
void user_setup_copy(struct draft *draft);
void terminfo_add(struct draft *draft); /* a part of that */
void environment_add(struct draft *draft);

/* Whether the path is one of the host's system folders, which an image has its own of. */
bool system_has_folder(struct arena *arena, const char *path);
/* Whether the path is visible as a part of the system. */
bool system_shows(const struct draft *draft, const char *path);

/* Asks for a link to `target` in the private home, if `named` lies under the real one. */
void home_link(struct draft *draft, const char *named, const char *target, bool displaces);
/* Asks for a file in the private home. It is written when its content changes, and removed when no
 * plan asks for it; one that was edited inside is then kept as NAME.before-copy. A grant of that
 * path, or of a folder above it, wins. */
void home_put_file(struct draft *draft, const char *name, const char *bytes, size_t length);
/* A file of the user's, after deny_guard(). NULL with errno set: to ENOENT also if it is denied, or
 * if a sandbox could have redirected it to one that it cannot read itself. `path` and `length` may
 * be NULL. */
struct place;
char *home_read_file(struct draft *draft, const char *path, struct place *place, size_t *length);
bool home_prepare(struct arena *arena, const struct plan *plan, struct error *error);
/* Makes the mount points of an agent's set-up. */
bool agent_mounts_prepare(struct arena *arena, const struct plan *plan, struct error *error);
/* Links a grant to where a tool looks for it inside, if a variable moves that place on the host. */
void user_setup_link_moved(struct draft *draft, const char *named, const char *target,
                           enum access access);

/* Copies the certificates in a file or folder of the host, and returns the copy's path inside. NULL
 * if it is visible anyway, or has none. After deny_guard(); `path` may be NULL. */
const char *certificates_copy(struct draft *draft, const char *path);
/* The same for the host's bundle, if it has authorities of its own that an image would lack. */
const char *certificates_of_system(struct draft *draft);

/* Returns the stand-in, inside, for the file that this variable names. */
const char *step_files_add(struct draft *draft, const char *name);

/* The option that passes what is at this path, if that can be a device; else NULL. */
const char *devices_remedy(struct arena *arena, const char *path);

/* The path in a value such as "/run/x.sock,12" or "unix:path=/run/x.sock", or NULL. */
const char *environment_socket_path(struct arena *arena, const char *value);
/* "a, b and 3 more" */
const char *explain_some(struct arena *arena, struct strings names, size_t most);
