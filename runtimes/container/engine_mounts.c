#include "runtimes/container/engine_mounts.h"

#include "base/file.h"
#include "base/mount_table.h"
#include "base/path.h"
#include "base/state.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

static bool check_name(const char *path, struct error *error)
{
    if (!path || (text_is_utf8(path) && !strstr(path, "\r\n")))
        return true;
    return error_set(error,
                     "an engine cannot mount %s, since the name is not UTF-8 or holds CR LF; "
                     "rename it, or use --backend native",
                     path);
}

static bool add(struct arena *arena, struct container *container, struct mount mount,
                struct error *error)
{
    PUSH(arena, &container->mounts, mount);
    return check_name(mount.path, error) && check_name(mount.source, error);
}

void engine_mounts_add_file(struct arena *arena, struct container *container, const char *source,
                            const char *path)
{
    struct mount mount = {
        .kind = MOUNT_BIND, .access = ACCESS_READ_ONLY, .path = path, .source = source};
    EACH (earlier, &container->mounts) {
        if (text_equal(earlier->path, path)) {
            *earlier = mount;
            return;
        }
    }
    PUSH(arena, &container->mounts, mount);
}

static bool is_granted(const struct plan *plan, const char *path)
{
    const struct mount *mount = plan_mount_of(plan, path);
    if (!mount || plan->target.root != ROOT_HOST)
        return mount != NULL;
    return text_equal(mount->path, path) && !mount->copy_of;
}

bool engine_mounts_add_text(const struct instance *instance, struct container *container,
                            const char *text, const char *path, struct error *error)
{
    if (is_granted(instance->plan, path))
        return true;
    const char *source = state_file_path(instance->arena, text, strlen(text));
    engine_mounts_add_file(instance->arena, container, source, path);
    return state_store_file(source, text, strlen(text), 0444, error);
}

static bool make_open_folder(struct arena *arena, const char *path, struct error *error)
{
    if (access(path, F_OK) == 0)
        return true;
    return make_open_folder(arena, path_parent(arena, path), error) &&
           file_make_folders(path, 0755, error) &&
           (chmod(path, 0755) == 0 || error_errno(error, "cannot open up %s", path));
}

static bool is_folder_point(const struct mount *mount)
{
    return mount->kind == MOUNT_BIND ? mount->is_folder : mount->kind != MOUNT_LINK;
}

static bool make_point(struct arena *arena, const char *path, const struct mount *mount,
                       struct error *error)
{
    if (!make_open_folder(arena, is_folder_point(mount) ? path : path_parent(arena, path), error))
        return false;
    if (mount->kind == MOUNT_LINK)
        return symlink(mount->source, path) == 0 || errno == EEXIST ||
               error_errno(error, "cannot make the link %s", path);
    return access(path, F_OK) == 0 || file_replace(path, "", 0, 0444, error);
}

/* An engine's tmpfs takes on the mode, and with Podman the content, of the folder that it covers.
 * So a cover is a folder of ours that holds nothing but the links and mount points that lie in it.
 */
static bool add_cover(struct arena *arena, const struct plan *plan, const char *path,
                      struct container *container, struct error *error)
{
    const struct mount *cover = plan_mount_of(plan, path);
    VECTOR(struct mount) points = {0};
    AUTO_BUFFER struct buffer layout = {0};
    buffer_add_text(&layout, "cover");
    EACH (mount, &plan->mounts) {
        const char *below = path_below(mount->path, path);
        if (below && *below && plan_mount_of(plan, path_parent(arena, mount->path)) == cover) {
            PUSH(arena, &points, *mount);
            const char *target = mount->kind == MOUNT_LINK ? mount->source : "";
            buffer_add_char(&layout, is_folder_point(mount) ? 'd' : 'f');
            buffer_add(&layout, below, strlen(below) + 1);
            buffer_add(&layout, target, strlen(target) + 1);
        }
    }
    const char *folder = state_file_path(arena, layout.bytes, layout.length);
    if (!state_make_folder(path_parent(arena, folder), error) ||
        !make_open_folder(arena, folder, error))
        return false;
    EACH (point, &points)
        if (!make_point(arena, path_rebase(arena, point->path, path, folder), point, error))
            return false;
    struct mount bind = {.kind = MOUNT_BIND,
                         .access = ACCESS_HIDDEN,
                         .path = path,
                         .source = folder,
                         .is_folder = true};
    return add(arena, container, bind, error);
}

/* The first two steps of a path that has more, as "/home/ann"; else NULL. */
static const char *top_of(struct arena *arena, const char *path)
{
    const char *slash = strchr(path + 1, '/');
    slash = slash ? strchr(slash + 1, '/') : NULL;
    return slash ? arena_copy_bytes(arena, path, (size_t)(slash - path)) : NULL;
}

bool engine_mounts_is_image_link(struct arena *arena, const struct plan *plan,
                                 const struct mount *mount)
{
    return mount->kind == MOUNT_LINK && !top_of(arena, mount->path) &&
           !plan_mount_of(plan, path_parent(arena, mount->path));
}

/* Deeper links differ from one shell to the next, and get a cover rather than a new image. */
static void place_link(struct instance *instance, const struct mount *link, struct strings *covers)
{
    struct arena *arena = instance->arena;
    const struct mount *holder = plan_mount_of(instance->plan, path_parent(arena, link->path));
    const char *top = top_of(arena, link->path);
    if (holder && holder->kind == MOUNT_SCRATCH)
        STRINGS_ADD(arena, &instance->setup.links, link->path, link->source);
    else if (!holder && top)
        strings_add_once(arena, covers, top);
}

/* An engine makes a node like the host's, but under no second name, and without the ACL by which
 * a desktop gives devices to whoever sits at it. For those the host's own is mounted. */
static void add_device(struct arena *arena, const struct mount *device, struct container *container)
{
    if (!mount_passes_device(device))
        return;
    strings_add_once(arena, &container->devices, device->source);
    if (!text_equal(device->path, device->source) ||
        getxattr(device->source, "system.posix_acl_access", NULL, 0) > 0)
        engine_mounts_add_file(arena, container, device->source, device->path);
}

/* A bind brings along what is mounted under it. Engines make only its top read-only. */
static bool add_submounts(struct arena *arena, const struct plan *plan, const struct mount *bind,
                          const struct strings *points, struct container *container,
                          struct error *error)
{
    EACH (point, points) {
        const char *below = path_below(*point, bind->source);
        if (!below || !*below)
            continue;
        struct mount inner = *bind;
        inner.source = *point;
        inner.path = path_join(arena, bind->path, below);
        strings_add(arena, &container->submounts, inner.path);
        /* A mount that a later one hides is still listed, and its path may now be a link. */
        if (bind->access != ACCESS_READ_WRITE && plan_mount_of(plan, inner.path) == bind &&
            text_equal(path_real(arena, *point), *point) && !add(arena, container, inner, error))
            return false;
    }
    return true;
}

bool engine_mounts_from_plan(struct instance *instance, struct container *container,
                             struct error *error)
{
    struct arena *arena = instance->arena;
    const struct plan *plan = instance->plan;
    struct mount_table table;
    if (!mount_table_read(arena, &table, error))
        return false;
    struct strings points = {0};
    EACH (mount, &table)
        strings_add_once(arena, &points, mount->point);
    struct strings covers = {0};
    EACH (mount, &plan->mounts) {
        if (mount->kind == MOUNT_LINK)
            place_link(instance, mount, &covers);
        else if (mount->is_device)
            add_device(arena, mount, container);
        else if (mount->kind == MOUNT_COVER)
            strings_add(arena, &covers, mount->path);
        else if (!add(arena, container, *mount, error) ||
                 (mount->kind == MOUNT_BIND &&
                  !add_submounts(arena, plan, mount, &points, container, error)))
            return false;
    }
    EACH (cover, &covers)
        if (!add_cover(arena, plan, *cover, container, error))
            return false;
    return true;
}
