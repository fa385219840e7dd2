/* The host's files under a sandbox's guards. A guard is a mount, and the kernel drops a mount when
 * the host removes or replaces the file under it. So each file is held open, which tells where it
 * is now and whether it is gone; its inode number would not, since the next file often gets it. */
#pragma once

#include "policy/plan/plan.h"

/* A folder of the host that the sandbox sees, with guards in it. */
struct guarded_view {
    const struct mount *mount;
    int fd;
    char *name; /* its path on the host, which may move it */
};

struct guarded_file {
    const struct mount *mount;
    size_t view;
    size_t enclosing;  /* the guarded folder that it lies in, or its own index */
    bool shows_itself; /* it is made read-only or pinned, and nothing stands in for it */
    char *path;        /* from the view */
    char *planned;     /* where it was before its folder moved, if that place needs a guard too */
    int fd;            /* or -1, while nothing is there */
    dev_t device;
    ino_t inode;
    char *source; /* of its stand-in, once that differs from the plan's */
    bool is_due;  /* it gets a mount even if there is one: see guard_changes_find() */
};

struct guarded {
    struct arena arena;
    const struct plan *plan;
    VECTOR(struct guarded_view) views;
    VECTOR(struct guarded_file) files; /* parents before children */
};

struct guarded_changes {
    const char *lost;  /* the path inside of a file that has lost its guard, or NULL */
    const char *moved; /* of one whose folder has moved, and has taken the guard along */
};

/* Before the sandbox mounts anything. Call guarded_free() whatever the result. */
bool guarded_hold(const struct plan *plan, struct guarded *guarded, struct error *error);
/* Holds what is at the guards' places now, and says what differs from the last look. False if a
 * place cannot be seen. */
bool guarded_look(struct arena *arena, struct guarded *guarded, struct guarded_changes *changes,
                  struct error *error);
const char *guarded_inside(struct arena *arena, const struct guarded *guarded,
                           const struct guarded_file *file);
void guarded_free(struct guarded *guarded);
