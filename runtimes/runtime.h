/* A runtime carries out a plan on one backend. */
#pragma once

#include "base/buffer.h"
#include "guest/init/attempts.h"
#include "policy/plan/plan.h"
#include "protocol/link.h"
#include "protocol/setup.h"

/* For a start that fails with plan->needs_nvidia_driver. */
#define RUNTIME_NVIDIA_HINT \
    "for --gpus, an image needs the NVIDIA Container Toolkit, and --image host does not"

/* The command's ids on another machine, where its files are copies. */
enum { RUNTIME_FAR_ID = 1000 };

enum probe_state { PROBE_ABSENT, PROBE_BROKEN, PROBE_PRESENT };

struct probe {
    enum probe_state state;
    const char *detail; /* what was found, or what is wrong and how to mend it */
    unsigned enforces;  /* need only be right for the limits that the settings ask for */
    void *found;        /* the runtime's own, for start() */
};

/* One started sandbox. */
struct instance {
    /* Set before start(). The arena and the plan outlive the instance. */
    struct arena *arena;
    const struct plan *plan;
    const char *name;   /* unique: qodersbx-XXXXXXXXXXXX */
    struct setup setup; /* from the plan; start() changes what its backend needs */

    /* Set by start(). The session closes the descriptors, before stop(). */
    struct link link;
    int errors_fd;         /* the standard error of the engine and init, or -1 */
    int mounts_fd;         /* its mount namespace, where the host can enter that; else -1 */
    struct buffer errors;  /* what was read of it, shown when the sandbox fails */
    bool failure_is_final; /* the fault is not the backend's, so no other is to be tried */
    struct descriptor sockets[ATTEMPTS_SOCKETS]; /* for an init that cannot open its own */
    size_t socket_count;
    void *state;

    /* Set before stop(): init alone is left, and ends by itself. */
    bool is_empty;
};

struct runtime {
    const char *name;
    enum root_kind root;
    const char *engine;       /* whose images it runs, as in struct image_store; or NULL */
    bool automatic;           /* may be picked unasked */
    bool is_elsewhere;        /* it is not even asked about, unless it is named */
    bool moves_lose_guards;   /* as in struct plan_target */
    bool watchers_must_poll;  /* likewise */
    bool mounts_from_outside; /* likewise; start() then sets `mounts_fd` */

    /* Cheap, since every run calls it; what only a start can show is left to start(). */
    void (*probe)(struct arena *arena, const struct settings *settings, struct probe *probe);
    /* Starts init, with the link on its standard input and output. Leaves nothing on failure. */
    bool (*start)(const struct probe *probe, struct instance *instance, struct error *error);
    /* Releases what start() took. Init ends when the link closes; this need not wait for it. */
    void (*stop)(struct instance *instance);

    /* The rest may be NULL. */
    /* A head start for start(), while the plan is worked out; abandon() if no start() follows. */
    void (*begin)(struct arena *arena, const struct settings *settings, struct probe *probe);
    void (*abandon)(const struct probe *probe);
    /* Whether, with these settings, `mounts_from_outside` does not hold after all. */
    bool (*is_out_of_reach)(struct arena *arena, const struct settings *settings);
    /* Whether, with these settings, it runs on another machine. */
    bool (*is_remote)(struct arena *arena, const struct settings *settings);
    /* After a sandbox has ended by itself: the engine's reason, or NULL. */
    const char *(*explain_end)(struct arena *arena, struct instance *instance);
    /* For one who starts nothing: whether a start would get past what the probe cannot see. */
    bool (*confirm)(struct arena *arena, const struct settings *settings, const struct probe *probe,
                    struct error *error);
    /* Whether a warm sandbox still has the image and the engine that a new one would get. */
    bool (*is_current)(struct instance *instance);
    /* After a command failed: the ENFORCES_ bits of the limits that were hit since last asked. */
    unsigned (*limits_hit)(struct instance *instance);
    /* The engine's images, for `qodersbx image`; NULL on an error. */
    struct image_store *(*open_store)(struct arena *arena, const struct settings *settings,
                                      const struct probe *probe, struct error *error);
};

/* In the order of detection; ends with NULL. */
extern const struct runtime *const runtime_list[];

/* The backend and image that a plan for this runtime is made for. Asks no engine. */
struct plan_target runtime_target(struct arena *arena, const struct runtime *runtime,
                                  const struct settings *settings);
/* The same for one who starts nothing, and so has to ask whether the default image can be had. */
struct plan_target runtime_foresee(struct arena *arena, const struct runtime *runtime,
                                   const struct settings *settings);
/* The named backend, working or not, else the one that a run would end up on. */
const struct runtime *runtime_guess(struct arena *arena, const struct settings *settings,
                                    struct error *error);
/* The backends that a run may use, in order, up to a NULL: the named one, or the automatic ones. */
const struct runtime *const *runtime_candidates(struct arena *arena,
                                                const struct settings *settings);
/* Probes, and refuses a backend that is absent, broken, or cannot enforce a limit that was set. */
bool runtime_admit(struct arena *arena, const struct runtime *runtime,
                   const struct settings *settings, struct probe *probe, struct error *error);
/* Holds a finished plan, with the image that it has come to, against the managed policy. */
bool runtime_admit_plan(struct arena *arena, const struct plan *plan, struct error *error);
/* The ENFORCES_ bits of the limits that are set. */
unsigned runtime_limits_asked(const struct limits *limits);
/* The option of the first limit that is asked for and not enforced, or NULL. */
const char *runtime_refused_flag(const struct limits *limits, unsigned enforced);
/* Tells in one short line that a run went on to another backend. */
void runtime_tell_passed_over(const char *name, const char *reason);
/* The error for when no candidate works. */
bool runtime_none_works(const struct settings *settings, struct error *error);
/* The static init's path on the host, written out if need be; NULL on an error. */
const char *runtime_init_path(struct arena *arena, struct error *error);
/* The same for PLAN_STATX. */
const char *runtime_statx_path(struct arena *arena, struct error *error);
