/* What every sandbox has: the system's folders, scratch space and the private home. */
#include "base/path.h"
#include "base/state.h"
#include "formats/table.h"
#include "policy/plan/guard.h"
#include "policy/plan/walk.h"

#include <fcntl.h>
#include <time.h>

/* A change of mode leaves the folder as it was, so notes on who may read its files grow stale. */
enum { NOTES_LAST_SECONDS = 60, SETTLED_SECONDS = 600 };

static const char system_reason[] = "the system's programs and configuration";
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
    bool online = draft->settings->network.mode == NETWORK_FULL && plan_is_beside_host(draft->plan);
    struct table table = table_read(draft->arena, system_table);
    EACH (row, &table) {
        struct place place;
        if (text_equal(row->word[0], "scrub"))
            strings_add(draft->arena, &draft->configs, row->word[1]);
        if ((text_equal(row->word[0], "show") || (online && text_equal(row->word[0], "online"))) &&
            place_find(draft, row->word[1], &place) && !text_equal(place.real, "/") &&
            (!place_changeable_link(draft, &place) || mounts_is_shown(draft, place.real)))
            mounts_show_if_absent(draft, &place, system_reason);
    }
}

bool system_shows(const struct draft *draft, const char *path)
{
    const struct mount *mount = plan_mount_of(draft->plan, path);
    return mount && mount->reason == system_reason;
}

/* Some systems keep home folders under /usr or /opt. A daemon's may be /usr/sbin. */
static void hide_home(struct draft *draft)
{
    static const struct guard guard = {
        .reason = "the home folder", .remedy = "--read-path", .stand_in = ""};
    const char *home = draft->settings->home;
    struct place place;
    if (system_shows(draft, home) && !text_equal(plan_mount_of(draft->plan, home)->path, home) &&
        place_find(draft, home, &place) &&
        !system_has_folder(draft->arena, path_join(draft->arena, "/", path_name(home))))
        guard_hide(draft, &place, &guard);
}

static void add_scratch(struct draft *draft, const char *path)
{
    const struct mount *holder = plan_mount_of(draft->plan, path);
    struct place place;
    if (holder && (text_equal(holder->path, path) || holder->access == ACCESS_READ_WRITE ||
                   !place_find(draft, path, &place) || place.links.count))
        return;
    mounts_put(draft, (struct mount){.kind = MOUNT_SCRATCH,
                                     .path = path,
                                     .is_folder = true,
                                     .reason = "private, and gone when the sandbox ends"});
}

void system_add(struct draft *draft)
{
    if (draft->plan->target.root == ROOT_HOST) {
        add_host_folders(draft);
        hide_home(draft);
    }
    add_scratch(draft, "/tmp");
    add_scratch(draft, "/var/tmp");
    add_scratch(draft, "/dev/shm");
    EACH (login, &draft->settings->logins) {
        strings_add(draft->arena, &draft->notes->needed, login->source);
        mounts_put(draft, (struct mount){.kind = MOUNT_BIND,
                                         .path = login->target,
                                         .source = login->source,
                                         .is_folder = true,
                                         .reason = arena_format(draft->arena, "the login of %s",
                                                                login->origin)});
    }
    mounts_put(draft, (struct mount){.kind = MOUNT_BIND,
                                     .path = PLAN_HOME,
                                     .source = draft->notes->home,
                                     .is_folder = true,
                                     .reason = "the private home, kept for this workspace"});
}

static bool is_root_only(const struct plan_user *user, const struct stat *status)
{
    bool is_folder = S_ISDIR(status->st_mode);
    if (S_ISLNK(status->st_mode) || (status->st_mode & (is_folder ? S_IXOTH : S_IROTH)) ||
        (S_ISREG(status->st_mode) && !status->st_size))
        return false;
    bool is_ours = status->st_uid == 0 || status->st_gid == user->gid;
    EACH (group, &user->groups)
        is_ours |= status->st_gid == *group;
    return is_ours;
}

/* Reports what may be root's alone, now or soon: it is looked at again in every run. */
static unsigned look(const void *code_folders, int fd, const char *folder,
                     const struct dirent64 *entry)
{
    struct stat status;
    if (entry->d_type == DT_LNK || fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    if (!(status.st_mode & (S_ISDIR(status.st_mode) ? S_IXOTH : S_IROTH)))
        return WALK_REPORT;
    bool enters = S_ISDIR(status.st_mode) && !strings_contain(code_folders, folder);
    return (enters ? WALK_ENTER : 0) |
           (status.st_ctime > time(NULL) - SETTLED_SECONDS ? WALK_REPORT : 0);
}

static void hide_root_only(struct draft *draft, const struct row *row)
{
    static const struct guard guard = {
        .reason = "only root may read it", .remedy = "--read-path", .stand_in = ""};
    struct arena *arena = draft->arena;
    struct place top;
    if (!place_find(draft, row->word[1], &top) || !system_shows(draft, top.real))
        return;
    struct strings code_folders = text_split(arena, row->word[2] ? row->word[2] : "", " ");
    struct walk_rules rules = {top.real, path_name(top.real), look, &code_folders};
    struct walk_result walked =
        walk_tree_cached(draft, &rules,
                         arena_format(arena, "%s/surveys/%s", draft->notes->state,
                                      state_workspace_id(arena, top.real)),
                         (uint64_t)time(NULL) / NOTES_LAST_SECONDS);
    EACH (path, &walked.found) {
        struct place place = {.named = *path, .real = *path};
        if (lstat(*path, &place.status) == 0 && is_root_only(&draft->plan->user, &place.status) &&
            system_shows(draft, *path))
            guard_hide(draft, &place, &guard);
    }
    EACH (path, &walked.closed)
        guard_hide_closed(draft, *path);
}

void system_guard(struct draft *draft)
{
    if (draft->plan->target.root == ROOT_HOST && draft->plan->user.uid == 0) {
        struct table table = table_read(draft->arena, system_table);
        EACH (row, &table)
            if (text_equal(row->word[0], "sift"))
                hide_root_only(draft, row);
    }
    EACH (path, &draft->configs) {
        struct place place;
        if (place_find(draft, *path, &place))
            guard_scrub(draft, &place);
    }
}
