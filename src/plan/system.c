/* What every sandbox has: the system's folders, scratch space and the private home. */
#include "plan/mounts.h"
#include "plan/table.h"
#include "util/path.h"

static const char system_table[] = "config/system-folders.txt";

bool system_has_folder(struct arena *arena, const char *path)
{
    struct table table = table_read(arena, system_table);
    EACH (row, &table)
        if (text_equal(row->word[0], "show") && text_equal(row->word[1], path))
            return true;
    return false;
}

static void add_host_folders(struct draft *draft)
{
    bool online = draft->settings->network.mode == NETWORK_FULL;
    struct table table = table_read(draft->arena, system_table);
    EACH (row, &table) {
        struct place place;
        if ((text_equal(row->word[0], "show") || (online && text_equal(row->word[0], "online"))) &&
            place_find(draft->arena, row->word[1], &place) && !text_equal(place.real, "/") &&
            (!place_link_within(&place, &draft->changeable) ||
             mounts_shows_host(plan_mount_of(draft->plan, place.real))))
            mounts_show_if_absent(draft, &place, "the system's programs and configuration");
    }
}

static void add_scratch(struct draft *draft, const char *path)
{
    const struct mount *holder = plan_mount_of(draft->plan, path);
    struct place place;
    if (holder && (text_equal(holder->path, path) || holder->access == ACCESS_READ_WRITE ||
                   !place_find(draft->arena, path, &place) || place.links.count))
        return;
    mounts_put(draft, (struct mount){.kind = MOUNT_SCRATCH,
                                     .path = path,
                                     .is_folder = true,
                                     .reason = "private, and gone when the sandbox ends"});
}

void system_add(struct draft *draft)
{
    if (draft->plan->target.root == ROOT_HOST)
        add_host_folders(draft);
    add_scratch(draft, "/tmp");
    add_scratch(draft, "/var/tmp");
    add_scratch(draft, "/dev/shm");
    mounts_put(draft, (struct mount){.kind = MOUNT_BIND,
                                     .path = PLAN_HOME,
                                     .source = draft->notes->home,
                                     .is_folder = true,
                                     .reason = "the private home, kept for this workspace"});
}
