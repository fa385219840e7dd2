/* The image's /etc/passwd and /etc/group, with the command's user added. */
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "runtimes/container/container.h"
#include "runtimes/container/engine_mounts.h"
#include "runtimes/image/tar.h"

#include <string.h>

enum { TABLE_LIMIT = 16 * 1024 * 1024 };

static const struct {
    const char *path;
    const char *(*complete)(struct arena *arena, const struct plan *plan, const char *original);
} tables[] = {{"/etc/passwd", plan_passwd}, {"/etc/group", plan_group}};

enum { TABLES = COUNT_OF(tables) };

static const char *cache_path(struct arena *arena, const struct image *image, size_t table)
{
    return arena_format(arena, "%s/%s.%s", image_store_cache_folder(arena), image->id,
                        path_name(tables[table].path));
}

static bool read_cache(struct arena *arena, const struct image *image, const char *texts[TABLES])
{
    for (size_t i = 0; i < TABLES; i++)
        if (!(texts[i] = file_read(arena, cache_path(arena, image, i), TABLE_LIMIT, NULL)))
            return false;
    return true;
}

static void read_hosts(struct arena *arena, const char *texts[TABLES])
{
    for (size_t i = 0; i < TABLES; i++)
        if (!(texts[i] = file_read(arena, tables[i].path, TABLE_LIMIT, NULL)))
            texts[i] = "";
}

static bool fetch(struct image_store *store, struct arena *arena, const struct image *image,
                  const char *texts[TABLES], struct error *error)
{
    struct image_store_file files[TABLES];
    for (size_t i = 0; i < TABLES; i++)
        files[i] = (struct image_store_file){.path = tables[i].path};
    bool good = store->fetch(store, image->id, files, TABLES, error);
    for (size_t i = 0; i < TABLES; i++) {
        good =
            good && (texts[i] = tar_first_text(arena, &files[i].tar, error)) &&
            state_store_file(cache_path(arena, image, i), texts[i], strlen(texts[i]), 0600, error);
        buffer_free(&files[i].tar);
    }
    return good || error_wrap(error, "cannot read the users of the image %s", image->reference);
}

bool accounts_mount(struct image_store *store, const struct instance *instance,
                    struct container *container, struct error *error)
{
    struct arena *arena = instance->arena;
    const char *originals[TABLES] = {0};
    if (instance->plan->target.root == ROOT_HOST) {
        /* The plan has seen to them, unless the engine numbers the user otherwise. */
        if (instance->setup.uid == instance->plan->user.uid)
            return true;
        read_hosts(arena, originals);
    } else if (!read_cache(arena, &container->image, originals) &&
               !fetch(store, arena, &container->image, originals, error)) {
        return false;
    }
    struct plan inside = *instance->plan;
    inside.user.uid = instance->setup.uid;
    inside.user.gid = instance->setup.gid;
    if (!instance->setup.groups.count)
        inside.user.groups.count = 0;
    for (size_t i = 0; i < TABLES; i++) {
        const char *text = tables[i].complete(arena, &inside, originals[i]);
        if (!engine_mounts_add_text(instance, container, text, tables[i].path, error))
            return false;
    }
    return true;
}
