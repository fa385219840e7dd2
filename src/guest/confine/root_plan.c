#include "guest/confine/root_plan.h"

struct root_plan root_plan_of(struct arena *arena, const struct plan *plan)
{
    struct root_plan root_plan = {.uid = plan->user.uid,
                                  .gid = plan->user.gid,
                                  .shares_network = plan->settings->network.mode == NETWORK_FULL};
    EACH (mount, &plan->mounts)
        PUSH(arena, &root_plan.mounts, (struct root_plan_mount){.mount = *mount});
    return root_plan;
}

void root_plan_write(const struct root_plan *root_plan, struct buffer *bytes)
{
    wire_put_u32(bytes, root_plan->uid);
    wire_put_u32(bytes, root_plan->gid);
    wire_put_u32(bytes, root_plan->shares_network);
    wire_put_u32(bytes, root_plan->has_trees);
    wire_put_text(bytes, root_plan->passwd);
    wire_put_text(bytes, root_plan->group);
    wire_put_text(bytes, root_plan->state_folder);
    wire_put_u32(bytes, (uint32_t)root_plan->mounts.count);
    EACH (each, &root_plan->mounts) {
        wire_put_u32(bytes, each->mount.kind);
        wire_put_u32(bytes, each->mount.access);
        wire_put_text(bytes, each->mount.path);
        wire_put_text(bytes, each->mount.source);
        wire_put_u32(bytes, each->mount.is_folder);
        wire_put_u32(bytes, each->mount.is_pin);
        wire_put_u32(bytes, each->mount.is_device);
        wire_put_u32(bytes, each->mount.content != NULL);
        wire_put_u64(bytes, each->mount.device);
        wire_put_u64(bytes, each->mount.inode);
        wire_put_u64(bytes, each->source_device);
        wire_put_u64(bytes, each->source_inode);
    }
}

bool root_plan_read(struct arena *arena, struct wire *bytes, struct root_plan *root_plan)
{
    *root_plan = (struct root_plan){0};
    root_plan->uid = wire_get_u32(bytes);
    root_plan->gid = wire_get_u32(bytes);
    root_plan->shares_network = wire_get_u32(bytes);
    root_plan->has_trees = wire_get_u32(bytes);
    root_plan->passwd = wire_get_text(bytes, arena);
    root_plan->group = wire_get_text(bytes, arena);
    root_plan->state_folder = wire_get_text(bytes, arena);
    for (uint32_t left = wire_get_u32(bytes); left && !bytes->broken; left--) {
        struct root_plan_mount each = {0};
        each.mount.kind = (enum mount_kind)wire_get_u32(bytes);
        each.mount.access = (enum access)wire_get_u32(bytes);
        each.mount.path = wire_get_text(bytes, arena);
        each.mount.source = wire_get_text(bytes, arena);
        each.mount.is_folder = wire_get_u32(bytes);
        each.mount.is_pin = wire_get_u32(bytes);
        each.mount.is_device = wire_get_u32(bytes);
        each.mount.content = wire_get_u32(bytes) ? "" : NULL; /* it is in the source by now */
        each.mount.device = wire_get_u64(bytes);
        each.mount.inode = wire_get_u64(bytes);
        each.source_device = wire_get_u64(bytes);
        each.source_inode = wire_get_u64(bytes);
        PUSH(arena, &root_plan->mounts, each);
    }
    return wire_is_whole(bytes);
}

bool root_plan_mount_all(const struct root_plan *root_plan, struct new_root *root,
                         struct error *error)
{
    int next_tree = ROOT_PLAN_FIRST_TREE_FD;
    EACH (each, &root_plan->mounts) {
        int tree = -1;
        if (each->mount.kind == MOUNT_BIND)
            tree = root_plan->has_trees ? next_tree++ : new_root_copy_source(&each->mount, error);
        if (!new_root_apply(root, &each->mount, tree, error))
            return false;
    }
    return true;
}
