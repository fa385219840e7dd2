#include "base/whereabouts.h"

#include "base/file.h"
#include "base/path.h"
#include "base/state.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define NAME "whereabouts"
#define MAGIC "qodersbx whereabouts 1\n"

enum { RECORD_LIMIT = 4 * PATH_MAX };

bool whereabouts_is_mount_point(const char *path)
{
    struct statx status;
    return !path[1] || (statx(AT_FDCWD, path, AT_NO_AUTOMOUNT, 0, &status) == 0 &&
                        status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

void whereabouts_note(const char *folder, const char *workspace)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = path_join(&arena, folder, NAME);
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size)
        return;
    const char *mount = workspace;
    while (!whereabouts_is_mount_point(mount))
        mount = path_parent(&arena, mount);
    AUTO_BUFFER struct buffer record = {0};
    buffer_add_text(&record, MAGIC);
    buffer_add(&record, mount, strlen(mount) + 1);
    buffer_add_text(&record, workspace);
    file_replace_cache(path, record.bytes, record.length);
}

struct whereabouts whereabouts_read(struct arena *arena, const char *folder)
{
    size_t length = 0;
    const char *record = file_read(arena, path_join(arena, folder, NAME), RECORD_LIMIT, &length);
    const char *mount = record ? text_after(record, MAGIC) : NULL;
    if (!mount || *mount != '/' || strlen(record) == length)
        return (struct whereabouts){0};
    const char *workspace = mount + strlen(mount) + 1;
    bool is_sound = text_equal(state_workspace_id(arena, workspace), path_name(folder));
    return is_sound ? (struct whereabouts){workspace, mount} : (struct whereabouts){0};
}
