#include "guest/confine/root_plan.h"

struct root_plan root_plan_of(struct arena *arena, const struct plan *plan)
{
    struct root_plan entry = {.uid = plan->user.uid,
                              .gid = plan->user.gid,
                              .shares_network = plan->settings->network.mode == NETWORK_FULL};
    EACH (mount, &plan->mounts)
        PUSH(arena, &entry.mounts, (struct root_plan_mount){.mount = *mount});
    return entry;
}

void root_plan_write(const struct root_plan *entry, struct buffer *bytes)
{
    wire_put_u32(bytes, entry->uid);
    wire_put_u32(bytes, entry->gid);
    wire_put_u32(bytes, entry->shares_network);
    wire_put_u32(bytes, entry->has_trees);
    wire_put_text(bytes, entry->passwd);
    wire_put_text(bytes, entry->group);
    wire_put_text(bytes, entry->state_folder);
    wire_put_u32(bytes, (uint32_t)entry->mounts.count);
    EACH (each, &entry->mounts) {
        wire_put_u32(bytes, each->mount.kind);
        wire_put_u32(bytes, each->mount.access);
        wire_put_text(bytes, each->mount.path);
        wire_put_text(bytes, each->mount.source);
        wire_put_u32(bytes, each->mount.is_folder);
        wire_put_u32(bytes, each->mount.content != NULL);
        wire_put_u64(bytes, each->mount.device);
        wire_put_u64(bytes, each->mount.inode);
        wire_put_u64(bytes, each->source_device);
        wire_put_u64(bytes, each->source_inode);
    }
}

bool root_plan_read(struct arena *arena, struct wire *bytes, struct root_plan *entry)
{
    *entry = (struct root_plan){0};
    entry->uid = wire_get_u32(bytes);
    entry->gid = wire_get_u32(bytes);
    entry->shares_network = wire_get_u32(bytes);
    entry->has_trees = wire_get_u32(bytes);
    entry->passwd = wire_get_text(bytes, arena);
    entry->group = wire_get_text(bytes, arena);
    entry->state_folder = wire_get_text(bytes, arena);
    for (uint32_t left = wire_get_u32(bytes); left && !bytes->broken; left--) {
        struct root_plan_mount each = {0};
        each.mount.kind = (enum mount_kind)wire_get_u32(bytes);
        each.mount.access = (enum access)wire_get_u32(bytes);
        each.mount.path = wire_get_text(bytes, arena);
        each.mount.source = wire_get_text(bytes, arena);
        each.mount.is_folder = wire_get_u32(bytes);
        each.mount.content = wire_get_u32(bytes) ? "" : NULL; /* it is in the source by now */
        each.mount.device = wire_get_u64(bytes);
        each.mount.inode = wire_get_u64(bytes);
        each.source_device = wire_get_u64(bytes);
        each.source_inode = wire_get_u64(bytes);
        PUSH(arena, &entry->mounts, each);
    }
    return wire_is_whole(bytes);
}

bool root_plan_mount_all(const struct root_plan *entry, struct new_root *root, struct error *error)
{
    int next_tree = ROOT_PLAN_FIRST_TREE_FD;
    EACH (each, &entry->mounts) {
        int tree = -1;
        if (each->mount.kind == MOUNT_BIND)
            tree = entry->has_trees ? next_tree++ : new_root_copy_source(&each->mount, error);
        if (!new_root_apply(root, &each->mount, tree, error))
            return false;
    }
    return true;
}
