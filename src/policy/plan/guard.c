#include "policy/plan/guard.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/stalled.h"
#include "formats/scrub.h"
#include "formats/table.h"

#include <stdlib.h>

enum { MAX_CONFIG = 4 * 1024 * 1024, MOST_WHILE_BUILDING = 25000 };

static size_t mount_limit(const struct plan *plan)
{
    AUTO_ARENA struct arena arena = {0};
    struct table table = table_read(&arena, "config/mount-limits.txt");
    EACH (row, &table)
        if (text_equal(row->word[0], plan->target.backend))
            return strtoul(row->word[1], NULL, 10);
    return MOST_WHILE_BUILDING;
}

static bool shows_at(const struct mount *mount, const char *inside, const char *real)
{
    if (mounts_shows_host(mount))
        return text_equal(path_below(real, mount->source), path_below(inside, mount->path));
    return mount && text_equal(mount->copy_of, real) && text_equal(mount->path, inside);
}

/* The paths inside at which the host's file, or our copy of it, appears. */
static struct strings find_views(struct draft *draft, const char *real)
{
    struct strings views = {0};
    /* Above each backend's limit, since a denied folder may yet take many guards away. */
    draft->overflows |= draft->plan->mounts.count > MOST_WHILE_BUILDING;
    if (draft->overflows)
        return views;
    struct strings names = mounts_names_of(draft->arena, draft->plan, real);
    EACH (name, &names)
        if (shows_at(plan_mount_of(draft->plan, *name), *name, real))
            strings_add(draft->arena, &views, *name);
    return views;
}

bool guard_is_visible(struct draft *draft, const char *real)
{
    return find_views(draft, real).count > 0;
}

static void put(struct draft *draft, struct mount mount, const struct place *place,
                const struct guard *guard)
{
    /* Where this replaces a bind of that one file, no host file is left under it to check. */
    if (mounts_shows_host(plan_mount_of(draft->plan, path_parent(draft->arena, mount.path)))) {
        mount.device = place->status.st_dev;
        mount.inode = place->status.st_ino;
    }
    mount.reason = guard->reason;
    mount.remedy = guard->remedy;
    mount.is_guard = true;
    mounts_put(draft, mount);
    if (guard->pins)
        strings_add(draft->arena, &draft->pinned, path_parent(draft->arena, mount.path));
}

static bool is_granted_in(struct draft *draft, const char *path, const char *folder)
{
    for (const struct mount *mount;
         (mount = plan_mount_of(draft->plan, path)) && !path_within(folder, mount->path);
         path = path_parent(draft->arena, mount->path))
        if (!mount->is_guard)
            return true;
    return false;
}

/* An earlier guard in the folder would show its part again. */
static void drop_guards_in(struct draft *draft, const char *folder)
{
    struct strings paths = mounts_under(draft, folder);
    EACH (path, &paths)
        if (plan_mount_of(draft->plan, *path)->is_guard && !is_granted_in(draft, *path, folder))
            mounts_remove(draft, *path);
}

void guard_hide(struct draft *draft, const struct place *place, const struct guard *guard)
{
    struct strings views = find_views(draft, place->real);
    EACH (view, &views) {
        struct mount mount = {.kind = MOUNT_COVER, .path = *view, .is_folder = true};
        if (S_ISDIR(place->status.st_mode))
            drop_guards_in(draft, *view);
        else
            mount = mounts_own_file(draft, *view, guard->stand_in, NULL);
        mount.access = ACCESS_HIDDEN;
        put(draft, mount, place, guard);
    }
}

void guard_hide_closed(struct draft *draft, const char *path)
{
    static const struct guard closed = {
        .reason = "a folder that cannot be searched for secrets; chmod u+rx on the host mends that",
        .stand_in = ""};
    struct place place;
    if (place_find(draft, path, &place)) {
        if (!place.links.count)
            guard_hide(draft, &place, &closed);
    } else if (errno == EACCES && lstat(place.real, &place.status) == 0 &&
               dirents_is_locked(&place.status)) {
        guard_hide(draft, &place, &closed);
    }
}

void guard_protect(struct draft *draft, const struct place *place, const struct guard *guard)
{
    if (strings_contain(&draft->notes->writable, place->real))
        return;
    struct strings views = find_views(draft, place->real);
    EACH (view, &views) {
        struct mount mount = mounts_bind(draft, place, ACCESS_READ_ONLY, NULL);
        mount.path = *view;
        if (plan_mount_of(draft->plan, *view)->access == ACCESS_READ_WRITE)
            put(draft, mount, place, guard);
        else if (guard->pins)
            strings_add(draft->arena, &draft->pinned, path_parent(draft->arena, *view));
    }
}

void guard_pin(struct draft *draft, const char *real)
{
    struct strings views = find_views(draft, real);
    strings_add_all(draft->arena, &draft->pinned, &views);
}

const char *guard_scrub(struct draft *draft, const struct place *place)
{
    static const struct guard unreadable = {.reason = "cannot be searched for credentials",
                                            .stand_in = ""};
    static const struct guard scrubbed = {.reason = "shown without its credentials", .pins = true};
    struct strings views = find_views(draft, place->real);
    if (!views.count || !S_ISREG(place->status.st_mode))
        return NULL;
    /* Root must not hand in a copy of what the command, with no capability, could not read. */
    if (geteuid() == 0 && place->status.st_uid != 0 && !(place->status.st_mode & S_IROTH))
        return NULL;
    const char *text = file_read_no_links(draft->arena, place->real, MAX_CONFIG, NULL);
    const char *clean = text ? scrub_config(draft->arena, text) : NULL;
    if (!text)
        guard_hide(draft, place, &unreadable);
    for (size_t i = 0; clean != text && i < views.count; i++) {
        struct mount mount = mounts_own_file(draft, views.items[i], clean, NULL);
        mount.copy_of = place->real;
        put(draft, mount, place, &scrubbed);
    }
    return text;
}

bool guard_can_hide_stalled(const struct draft *draft)
{
    /* The others examine a mount point before they use it, and would wait or fail there. */
    const char *backend = draft->plan->target.backend;
    return text_equal(backend, "native") || text_equal(backend, "lxc");
}

/* It was not searched, and may come back to life with secrets in it. */
static void hide_stalled(struct draft *draft)
{
    static const struct guard guard = {.reason = "a mount that does not work", .stand_in = ""};
    struct stalled_mounts met = stalled_met(draft->arena);
    EACH (mount, &met)
        if (guard_can_hide_stalled(draft))
            guard_hide(draft, &(struct place){.real = mount->path, .status.st_mode = S_IFDIR},
                       &guard);
}

void guard_name_stalled(struct draft *draft)
{
    struct stalled_mounts met = stalled_met(draft->arena);
    EACH (mount, &met)
        DRAFT_WARN(draft,
                   "the mount at %s %s, and is passed over%s; mount it again, or remove it with "
                   "umount -l or fusermount -uz",
                   mount->path, mount->state,
                   guard_is_visible(draft, mount->path) ? ", so nothing in it is guarded" : "");
}

static bool is_writable_host(const struct mount *mount)
{
    return mounts_shows_host(mount) && mount->access == ACCESS_READ_WRITE;
}

static void pin_folder(struct draft *draft, const char *path)
{
    const struct mount *above = plan_mount_of(draft->plan, path_parent(draft->arena, path));
    const struct mount *holder = plan_mount_of(draft->plan, path);
    if (!is_writable_host(above) || !is_writable_host(holder))
        return;
    struct mount mount = *holder;
    if (!text_equal(mount.path, path)) {
        mount.source = path_join(draft->arena, holder->source, path_below(path, holder->path));
        /* One that is missing is on the way to the state, and plan_prepare() makes it. */
        struct stat status = {0};
        (void)!lstat(mount.source, &status);
        mount.path = path;
        mount.is_pin = true;
        mount.device = status.st_dev;
        mount.inode = status.st_ino;
        mount.reason = "cannot be moved, since something in it is held back";
    }
    mount.is_guard = true;
    mounts_put(draft, mount);
}

/* The entry of the workspace that holds most of the mounts, or else the workspace. */
static const char *find_crowded(struct draft *draft)
{
    const char *workspace = draft->workspace->files;
    struct strings folders = dirents_paths(draft->arena, workspace, DT_DIR);
    EACH (folder, &folders)
        if (mounts_under(draft, workspace_to_inside(draft->arena, draft->workspace, *folder))
                .count > draft->plan->mounts.count / 2)
            return *folder;
    return workspace;
}

static bool refuse_count(struct draft *draft)
{
    const char *backend = draft->plan->target.backend;
    return error_set(draft->error,
                     "%s takes at most %zu mounts, and more paths than that would each have to be "
                     "hidden, made read-only or kept in place, as in %s; %s, show harmless secrets "
                     "with --unhide, or use a smaller --workspace%s",
                     backend, mount_limit(draft->plan), find_crowded(draft),
                     draft->overflows ? "move some away" : "hide a whole folder with --deny-path",
                     text_equal(backend, "native") ? "" : " or --backend native");
}

bool guard_finish(struct draft *draft)
{
    hide_stalled(draft);
    /* Moved away, these would be writable in the next run. */
    EACH (mount, &draft->plan->mounts)
        if (mounts_shows_host(mount) && !mount->is_guard &&
            (mount->access == ACCESS_READ_ONLY ||
             text_equal(mount->path, draft->workspace->inside)))
            strings_add(draft->arena, &draft->pinned, path_parent(draft->arena, mount->path));
    size_t limit = mount_limit(draft->plan) - 1; /* the policy's text is yet to come */
    struct map done = {0};
    EACH (pinned, &draft->pinned)
        for (const char *path = *pinned;
             path[1] && draft->plan->mounts.count <= limit && map_add(draft->arena, &done, path);
             path = path_parent(draft->arena, path))
            pin_folder(draft, path);
    return (!draft->overflows && draft->plan->mounts.count <= limit) || refuse_count(draft);
}
