/* What init needs to build a sandbox inside a running container. */
#pragma once

#include "channel/wire.h"
#include "plan/plan.h"

/* The descriptors that it is started with. The trees follow the order of the binds. */
enum { ENTRY_INIT_FD = 3, ENTRY_FD, ENTRY_FIRST_TREE_FD };

struct entry_mount {
    struct mount mount;
    /* Where there are no trees: by these, a source that the container has mounted is known. */
    dev_t source_device;
    ino_t source_inode;
};

struct entry {
    uid_t uid;
    gid_t gid;
    bool shares_network;
    bool has_trees;
    const char *passwd; /* the user's lines */
    const char *group;
    const char *state_folder;
    VECTOR(struct entry_mount) mounts;
};

void entry_write(const struct entry *entry, struct buffer *bytes);
bool entry_read(struct arena *arena, struct wire *bytes, struct entry *entry);
