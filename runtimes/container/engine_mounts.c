#include "runtimes/container/engine_mounts.h"

#include "base/file.h"
#include "base/mount_table.h"
#include "base/path.h"
#include "base/state.h"

#include <string.h>
#include <sys/stat.h>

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
    PUSH(arena, &container->mounts, mount);
}

bool engine_mounts_add_text(const struct instance *instance, struct container *container,
                            const char *text, const char *path, struct error *error)
{
    if (plan_mount_of(instance->plan, path))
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

/* An engine's tmpfs takes on the mode, and with Podman the content, of the folder that it covers.
 * So a cover is a folder of ours that holds nothing but the mount points that lie in it. */
static bool add_cover(struct arena *arena, const struct plan *plan, const struct mount *cover,
                      struct container *container, struct error *error)
{
    struct strings points = {0}; /* folders end in a slash */
    EACH (mount, &plan->mounts) {
        const char *below = path_below(mount->path, cover->path);
        if (below && *below && plan_mount_of(plan, path_parent(arena, mount->path)) == cover) {
            bool is_folder = mount->is_folder || mount->kind != MOUNT_BIND;
            strings_add(arena, &points, arena_format(arena, "%s%s", below, is_folder ? "/" : ""));
        }
    }
    const char *layout = arena_format(arena, "cover//%s", strings_join(arena, &points, "///"));
    const char *folder = state_file_path(arena, layout, strlen(layout));
    if (!state_make_folder(path_parent(arena, folder), error) ||
        !make_open_folder(arena, folder, error))
        return false;
    EACH (point, &points) {
        const char *path = path_clean(arena, path_join(arena, folder, *point));
        bool is_folder = text_ends_with(*point, "/");
        if (!make_open_folder(arena, is_folder ? path : path_parent(arena, path), error) ||
            (access(path, F_OK) < 0 && !file_replace(path, "", 0, 0444, error)))
            return false;
    }
    struct mount bind = *cover;
    bind.kind = MOUNT_BIND;
    bind.access = ACCESS_HIDDEN;
    bind.source = folder;
    return add(arena, container, bind, error);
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

bool engine_mounts_from_plan(struct arena *arena, const struct plan *plan,
                             struct container *container, struct error *error)
{
    struct mount_table table;
    if (!mount_table_read(arena, &table, error))
        return false;
    struct strings points = {0};
    EACH (mount, &table)
        strings_add_once(arena, &points, mount->point);
    EACH (mount, &plan->mounts) {
        bool added = mount->kind == MOUNT_COVER ? add_cover(arena, plan, mount, container, error)
                                                : add(arena, container, *mount, error);
        if (!added || (mount->kind == MOUNT_BIND &&
                       !add_submounts(arena, plan, mount, &points, container, error)))
            return false;
    }
    return true;
}
