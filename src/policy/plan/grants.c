/* The workspace, and the paths that the user granted. */
#include "base/path.h"
#include "policy/plan/mounts.h"

#include <dirent.h>
#include <string.h>

struct grant {
    struct place place;
    enum access access;
    const char *origin; /* NULL for the workspace */
};

struct grant_list {
    VECTOR(struct grant);
};

/* `inside` is where the path would appear. */
static bool check_source(struct draft *draft, const char *path, const char *inside)
{
    const char *remedy = devices_remedy(draft->arena, path);
    if (remedy)
        return error_set(draft->error, "cannot show %s: a sandbox has its own /dev; use %s", path,
                         remedy);
    if (mounts_is_reserved(path) || mounts_is_reserved(inside))
        return error_set(draft->error,
                         "cannot show %s: a sandbox has its own /dev, /proc, /sys and %s; "
                         "leave that path out",
                         path, PLAN_OWN_FOLDER);
    if (mounts_is_state(draft, path))
        return error_set(draft->error,
                         "cannot show %s: qodersbx keeps its own state there, which no sandbox "
                         "may see; leave that path out",
                         path);
    return true;
}

static bool find(struct draft *draft, const char *path, const char *origin, struct place *place)
{
    if (place_find(draft, path, place))
        return true;
    bool is_closed = errno == EACCES;
    DRAFT_WARN(draft, "%s (%s) is not granted: %s", path, origin,
               errno == ENOENT     ? "it does not exist"
               : errno == ENOTCONN ? "its mount does not work"
                                   : strerror(errno));
    if (is_closed)
        strings_add(draft->arena, &draft->unreachable, path);
    return false;
}

/* A command may have made the link, to have the next run mount what it chose. */
static bool is_redirected(struct draft *draft, const struct place *place, const char *origin)
{
    const char *link = place_untrusted_link(draft, place);
    if (link)
        DRAFT_WARN(draft,
                   "%s (%s) is not granted: a sandbox can change the link %s; if you mean %s, "
                   "name that",
                   place->named, origin, link, place->real);
    return link != NULL;
}

static void collect(struct draft *draft, const struct setting_list *paths, enum access access,
                    struct grant_list *grants)
{
    EACH (path, paths) {
        struct grant grant = {.access = access, .origin = draft_origin(path->origin)};
        if (find(draft, path->value, grant.origin, &grant.place))
            PUSH(draft->arena, grants, grant);
    }
}

/* The root is the runtime's, so a grant of it stands for all that is in it. */
static bool show_root(struct draft *draft, enum access access, const char *reason)
{
    DIR *listing = opendir("/");
    if (!listing)
        return error_errno(draft->error, "cannot read /");
    bool shows_system = draft->plan->target.root == ROOT_HOST && access == ACCESS_READ_WRITE;
    for (struct dirent *entry; (entry = readdir(listing));) {
        const char *path = path_join(draft->arena, "/", entry->d_name);
        struct place place;
        if (place_find(draft, path, &place) && !text_equal(place.real, "/") &&
            !mounts_is_reserved(place.real) &&
            (shows_system || !system_has_folder(draft->arena, path)) && !place.links.count &&
            (access == ACCESS_READ_WRITE || !text_equal(path, "/tmp")))
            mounts_show(draft, &place, access, reason);
    }
    closedir(listing);
    return true;
}

static bool show(struct draft *draft, const struct grant *grant)
{
    const struct place *place = &grant->place;
    const char *reason = grant->origin ? arena_format(draft->arena, "granted by %s", grant->origin)
                                       : "the workspace";
    const char *inside = workspace_to_inside(draft->arena, draft->workspace, place->real);
    if (!check_source(draft, place->real, inside))
        return false;
    if (path_within(inside, draft->workspace->inside) &&
        !workspace_relative(draft->workspace, place->real))
        return error_set(draft->error,
                         "cannot show %s: the workspace appears at %s; leave that path out",
                         place->real, draft->workspace->inside);
    if (grant->origin)
        strings_add(draft->arena, &draft->notes->granted, place->real);
    if (grant->access == ACCESS_READ_WRITE)
        strings_add(draft->arena, &draft->notes->writable, place->real);
    if (text_equal(place->real, "/"))
        return show_root(draft, grant->access, reason);
    mounts_show(draft, place, grant->access, reason);
    if (grant->origin && !workspace_relative(draft->workspace, place->real)) {
        home_link(draft, place->named, place->real, true);
        user_setup_link_moved(draft, place->named, place->real, grant->access);
    }
    return true;
}

bool grants_add(struct draft *draft)
{
    const struct settings *settings = draft->settings;
    struct grant workspace = {.access = ACCESS_READ_WRITE};
    if (!place_find_on_host(draft->arena, settings->workspace.files, &workspace.place))
        return error_errno(draft->error, "cannot open the workspace %s", settings->workspace.files);
    if (workspace.place.links.count)
        return error_set(draft->error, "the workspace %s has just become a link; try again",
                         settings->workspace.files);

    /* Of two for the same path the later wins, so the stricter come last. */
    struct grant_list grants = {0};
    collect(draft, &settings->allow_paths, ACCESS_READ_WRITE, &grants);
    PUSH(draft->arena, &grants, workspace);
    collect(draft, &settings->read_paths, ACCESS_READ_ONLY, &grants);

    struct strings *changeable = &draft->changeable;
    strings_add(draft->arena, changeable, draft->notes->state);
    strings_add_all(draft->arena, changeable, &settings->writable);
    EACH (grant, &grants)
        if (grant->access == ACCESS_READ_WRITE)
            strings_add_once(draft->arena, changeable, grant->place.real);

    /* The real paths first: only then is it known which other names need a mount of their own. */
    EACH (grant, &grants)
        if (grant->place.real[1] && !place_untrusted_link(draft, &grant->place))
            mounts_put(draft, mounts_bind(draft, &grant->place, grant->access, NULL));
    EACH (grant, &grants)
        if (!is_redirected(draft, &grant->place, grant->origin) && !show(draft, grant))
            return false;
    return true;
}

/* Runtimes make no mount point inside a bind, and follow no link to one. */
static bool check_target(struct draft *draft, const struct mount *mount, const char *origin)
{
    const struct mount *holder = plan_mount_of(draft->plan, mount->path);
    if (text_equal(mount->path, "/") || mounts_is_reserved(mount->path) ||
        path_within(draft->workspace->inside, mount->path) ||
        (holder && holder->kind == MOUNT_LINK))
        return error_set(draft->error, "%s: nothing can be mounted at %s; choose another path",
                         origin, mount->path);
    if (!holder || holder->kind != MOUNT_BIND || text_equal(holder->path, mount->path))
        return true;
    const char *point =
        path_join(draft->arena, holder->source, path_below(mount->path, holder->path));
    struct place place;
    if (place_find(draft, point, &place) && !place.links.count &&
        S_ISDIR(place.status.st_mode) == mount->is_folder)
        return true;
    return error_set(draft->error,
                     "%s: cannot mount %s at %s, since %s is not a %s on the host; create it, or "
                     "choose another path",
                     origin, mount->source, mount->path, point,
                     mount->is_folder ? "folder" : "file");
}

bool grants_add_moved(struct draft *draft)
{
    EACH (extra, &draft->settings->extra_mounts) {
        struct grant grant = {.access = extra->writable ? ACCESS_READ_WRITE : ACCESS_READ_ONLY,
                              .origin = draft_origin(extra->origin)};
        if (!find(draft, extra->source, grant.origin, &grant.place) ||
            is_redirected(draft, &grant.place, grant.origin))
            continue;
        const char *target = path_clean(draft->arena, extra->target);
        if (text_equal(target, grant.place.named)) {
            if (!show(draft, &grant))
                return false;
            continue;
        }
        struct mount mount = mounts_bind(draft, &grant.place, grant.access,
                                         arena_format(draft->arena, "granted by %s", grant.origin));
        mount.path = target;
        if (!check_source(draft, mount.source, mount.source) ||
            !check_target(draft, &mount, grant.origin))
            return false;
        strings_add(draft->arena, &draft->notes->granted, mount.source);
        mounts_put(draft, mount);
    }
    return true;
}
