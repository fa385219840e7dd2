#include "base/file.h"
#include "base/libarchive.h"
#include "base/path.h"
#include "runtimes/container/container.h"
#include "runtimes/docker/api.h"
#include "runtimes/docker/docker.h"
#include "runtimes/image/tar.h"

enum { MAX_BYTES = 64 << 20 };

static bool add_folder(struct tar *tar, const char *path, mode_t mode, int owner,
                       struct error *error)
{
    struct archive_entry *entry = libarchive.entry_new();
    libarchive.entry_set_pathname(entry, path + 1);
    libarchive.entry_set_mode(entry, S_IFDIR | mode);
    libarchive.entry_set_uid(entry, owner);
    libarchive.entry_set_gid(entry, owner);
    bool is_added = tar_add_header(tar, entry, error);
    libarchive.entry_free(entry);
    return is_added;
}

/* An image keeps /root closed. */
static bool add_folders(struct tar *tar, const char *workspace, struct error *error)
{
    return (!path_within(workspace, "/root") || add_folder(tar, "/root", 0755, 0, error)) &&
           add_folder(tar, "/tmp", 01777, 0, error) &&
           add_folder(tar, "/var/tmp", 01777, 0, error) &&
           add_folder(tar, workspace, 0755, RUNTIME_FAR_ID, error) &&
           add_folder(tar, PLAN_OWN_FOLDER, 0755, RUNTIME_FAR_ID, error) &&
           add_folder(tar, PLAN_DOOR, 0755, 0, error);
}

bool far_files_put(struct api *api, const struct instance *instance,
                   const struct container *container, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_TAR struct tar tar = TAR_NONE;
    if (!tar_start(&tar, error) ||
        !add_folders(&tar, instance->plan->settings->workspace.inside, error))
        return false;
    EACH (mount, &container->mounts) {
        size_t length;
        const char *bytes = file_read(&arena, mount->source, MAX_BYTES, &length);
        if (!bytes)
            return error_errno(error, "cannot read %s", mount->source);
        if (!tar_add(&tar, mount->path + 1, S_IFREG | 0555, bytes, length, error))
            return false;
    }
    AUTO_BUFFER struct buffer answer = {0};
    struct api_request request = {
        .method = "PUT",
        .path = arena_format(&arena, "/containers/%s/archive?path=/", instance->name),
        .tar = &tar.fd,
        .bytes = &answer};
    return (tar_finish(&tar, error) && api_call(api, &arena, &request, NULL, error)) ||
           error_wrap(error, "cannot put init into the container");
}
