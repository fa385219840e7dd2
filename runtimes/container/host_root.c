/* The image behind `--image host`. The host's folders come in as mounts, so it holds only what no
 * mount can give: the links at the top, such as /bin. */
#include "base/dirents.h"
#include "base/path.h"
#include "base/sha256.h"
#include "runtimes/container/container.h"
#include "runtimes/container/engine_mounts.h"
#include "runtimes/image/tar.h"

#include <fcntl.h>
#include <string.h>

#define MOVED_ETC "/.etc"

struct host_root_link {
    const char *path;
    const char *target;
};

struct host_root_links {
    VECTOR(struct host_root_link);
};

/* An engine mounts its own over these, and cannot make one in the host's read-only /etc. */
static const char engine_files[] = "/etc/hostname /etc/hosts /etc/resolv.conf";

static bool lacks_any(const struct strings *paths)
{
    struct stat status;
    EACH (path, paths)
        if (lstat(*path, &status) < 0)
            return true;
    return false;
}

/* The host's /etc moves aside with its guards, and the image's own has a link for each entry. */
static void move_etc(struct instance *instance, struct container *container,
                     const struct strings *left_out, struct host_root_links *links)
{
    struct arena *arena = instance->arena;
    EACH (mount, &container->mounts)
        mount->path = path_rebase(arena, mount->path, "/etc", MOVED_ETC);
    EACH (point, &container->submounts)
        *point = path_rebase(arena, *point, "/etc", MOVED_ETC);
    EACH (check, &instance->setup.checks)
        check->path = path_rebase(arena, check->path, "/etc", MOVED_ETC);
    AUTO_CLOSE int folder = open("/etc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct dirents listing;
    dirents_start(&listing, folder);
    for (const struct dirent64 *entry; (entry = dirents_next(&listing));) {
        const char *path = path_join(arena, "/etc", entry->d_name);
        if (!strings_contain(left_out, path))
            PUSH(arena, links,
                 (struct host_root_link){path, path_join(arena, MOVED_ETC, entry->d_name)});
    }
}

static const char *tag_of(struct arena *arena, const struct host_root_links *links)
{
    struct sha256 hash;
    sha256_start(&hash);
    EACH (link, links) {
        sha256_add_field(&hash, link->path);
        sha256_add_field(&hash, link->target);
    }
    return arena_format(arena, "qodersbx-host:%.24s", sha256_finish_hex(&hash).text);
}

static bool import(struct image_store *store, const char *tag, const struct host_root_links *links,
                   struct error *error)
{
    AUTO_TAR struct tar root = TAR_NONE;
    bool packed = tar_start(&root, error) && tar_add(&root, "etc", S_IFDIR | 0755, NULL, 0, error);
    EACH (link, links)
        packed = packed && tar_add(&root, link->path + 1, S_IFLNK | 0777, link->target, 0, error);
    return (packed && tar_finish(&root, error) &&
            store->import(store, tag, "host", root.fd, error)) ||
           error_wrap(error, "cannot make the empty image for --image host");
}

static bool obtain(struct image_store *store, struct arena *arena,
                   const struct host_root_links *links, struct image *image, struct error *error)
{
    const char *tag = image->reference = tag_of(arena, links);
    const struct json *found;
    if (!store->inspect(store, arena, tag, &found, error))
        return false;
    if (!found) {
        AUTO_CLOSE int lock = image_lock(arena, tag);
        if (!store->inspect(store, arena, tag, &found, error) ||
            (!found && (!import(store, tag, links, error) ||
                        !store->inspect(store, arena, tag, &found, error))))
            return false;
    }
    return image_describe(arena, found, image, error);
}

bool host_root_obtain(struct image_store *store, struct instance *instance,
                      struct container *container, struct error *error)
{
    struct arena *arena = instance->arena;
    struct host_root_links links = {0};
    EACH (mount, &instance->plan->mounts)
        if (engine_mounts_is_image_link(arena, instance->plan, mount))
            PUSH(arena, &links, (struct host_root_link){mount->path, mount->source});
    struct strings files = text_split(arena, engine_files, " ");
    if (lacks_any(&files))
        move_etc(instance, container, &files, &links);
    return obtain(store, arena, &links, &container->image, error);
}
