/* Builds a sandbox's root from the plan's mounts, descriptor to descriptor, so that no link that
 * is swapped in on the way can redirect one. Needs SYS_ADMIN over a mount namespace of our own. */
#pragma once

#include "policy/plan/plan.h"

struct unsealed {
    int fd;
    const char *path;
};

struct new_root {
    struct arena *arena;
    int fd;
    /* The file systems that we made. Only in these is a missing mount point created. */
    VECTOR(dev_t) own;
    VECTOR(struct unsealed) to_seal; /* each becomes read-only once all in it is in place */
};

/* A detached copy of a bind's source, with its flags set; -1 on an error. Fails if the source is
 * not the file that the plan saw. */
int new_root_copy_source(const struct mount *mount, struct error *error);
/* A detached copy of a path that no sandbox can change, with these MOUNT_ATTR_ flags. */
int new_root_copy_path(int folder, const char *path, unsigned flags, struct error *error);
/* A new, detached file system. `options` are names and values in turn, up to a NULL. */
int new_root_create(const char *type, const char *const *options, unsigned flags,
                    struct error *error);

/* First: from here on, no mount reaches the namespace that ours was copied from. */
bool new_root_make_private(struct error *error);
/* Starts an empty root, stacked on "/". Paths still lead into the old one. */
bool new_root_begin(struct arena *arena, struct new_root *root, struct error *error);
/* Attaches a detached tree at `path`, and closes it. Passes on the error of a tree of -1. */
bool new_root_attach(struct new_root *root, int tree, const char *path, struct error *error);
bool new_root_link(struct new_root *root, const char *path, const char *target,
                   struct error *error);
/* Shows a read-only file with this text at `path`. */
bool new_root_write(struct new_root *root, const char *path, const char *text, struct error *error);
/* Carries out the next mount of the plan. `tree` is a bind's copied source, and is closed. */
bool new_root_apply(struct new_root *root, const struct mount *mount, int tree,
                    struct error *error);
/* Makes the root read-only, enters it and lets go of the old one. */
bool new_root_enter(struct new_root *root, struct error *error);

/* Build tools and runtimes size their thread pools from it. */
#define NEW_ROOT_PROCESSORS "/sys/devices/system/cpu"

/* What is covered in /proc, up to a NULL path. Most of these trust uid 0 even without capabilities,
 * so only a root caller pays for them. */
extern const struct proc_cover {
    const char *path;
    bool blank; /* reads as empty; otherwise it is read-only */
    bool for_everyone;
} new_root_proc_covers[];

/* A fresh /proc, a minimal /dev and the processors' part of /sys. Call it in the new PID namespace.
 */
bool new_root_add_kernel_folders(struct new_root *root, struct error *error);
/* Where new_root_apply() mounts the pin of that folder. */
const char *new_root_pin_path(struct arena *arena, dev_t device, ino_t inode);
