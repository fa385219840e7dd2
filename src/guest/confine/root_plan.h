/* The plan's part that a process needs to build the sandbox around itself. */
#pragma once

#include "guest/confine/new_root.h"
#include "protocol/wire.h"

/* The descriptors that init enters a container with. The trees follow the order of the binds. */
enum { ROOT_PLAN_INIT_FD = 3, ROOT_PLAN_FD, ROOT_PLAN_FIRST_TREE_FD };

struct root_plan_mount {
    struct mount mount;
    /* Where there are no trees: by these, a source that the container has mounted is known. */
    dev_t source_device;
    ino_t source_inode;
};

struct root_plan {
    VECTOR(struct root_plan_mount) mounts;
    uid_t uid;
    gid_t gid;
    bool shares_network;
    /* For entering a container. */
    bool has_trees;
    const char *passwd; /* the user's lines */
    const char *group;
    const char *state_folder;
};

struct root_plan root_plan_of(struct arena *arena, const struct plan *plan);
void root_plan_write(const struct root_plan *root_plan, struct buffer *bytes);
bool root_plan_read(struct arena *arena, struct wire *bytes, struct root_plan *root_plan);
/* From the trees, or else from each source's own path. */
bool root_plan_mount_all(const struct root_plan *root_plan, struct new_root *root,
                         struct error *error);
