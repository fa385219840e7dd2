/* The plan's part that a process needs to build the sandbox around itself. */
#pragma once

#include "channel/wire.h"
#include "confine/mounts.h"

/* The descriptors that init enters a container with. The trees follow the order of the binds. */
enum { ENTRY_INIT_FD = 3, ENTRY_FD, ENTRY_FIRST_TREE_FD };

struct entry_mount {
    struct mount mount;
    /* Where there are no trees: by these, a source that the container has mounted is known. */
    dev_t source_device;
    ino_t source_inode;
};

struct entry {
    VECTOR(struct entry_mount) mounts;
    uid_t uid;
    gid_t gid;
    bool shares_network;
    /* For entering a container. */
    bool has_trees;
    const char *passwd; /* the user's lines */
    const char *group;
    const char *state_folder;
};

struct entry entry_of(struct arena *arena, const struct plan *plan);
void entry_write(const struct entry *entry, struct buffer *bytes);
bool entry_read(struct arena *arena, struct wire *bytes, struct entry *entry);
/* From the trees, or else from each source's own path. */
bool entry_mount_all(const struct entry *entry, struct new_root *root, struct error *error);
