#include "workspace/task/task_base.h"

#include "base/checksum.h"
#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "workspace/content.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EARLIER "base-before-"
enum { PENDING_BYTES = 256 * 1024 };

bool task_base_open(const struct task *task, struct task_base *base, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const char *path = path_join(&arena, task->folder, "base.data");
    *base = (struct task_base){.data = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600)};
    base->length = (uint64_t)lseek(base->data, 0, SEEK_END);
    return base->data >= 0 || error_errno(error, "cannot open %s", path);
}

bool task_base_read(struct arena *arena, const struct task *task, struct task_base *base,
                    struct error *error)
{
    const char *path = path_join(arena, task->folder, "base");
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_BUFFER struct buffer bytes = {0};
    struct manifest manifest = {0};
    if (fd < 0 || !file_read_fd(fd, SIZE_MAX / 4, &bytes))
        return error_errno(error, "cannot read %s", path);
    if (!manifest_read_head(arena, &bytes, &manifest, error) ||
        !manifest_read_listing(arena, &bytes, &manifest, error))
        return error_wrap(error, "cannot read %s", path);
    bool is_open = task_base_open(task, base, error);
    base->listing = manifest.listing;
    return is_open;
}

static bool flush(struct task_base *base, struct error *error)
{
    if (!file_write_all(base->data, base->pending.bytes, base->pending.length))
        return error_errno(error, "cannot write the task's base");
    buffer_truncate(&base->pending, 0);
    return true;
}

bool task_base_keep(struct task_base *base, struct item *item, const struct buffer *bytes,
                    struct error *error)
{
    item->size = bytes->length;
    item->extent =
        (struct extent){1, base->length, checksum_add(0, buffer_text(bytes), bytes->length)};
    base->length += bytes->length;
    buffer_add(&base->pending, buffer_text(bytes), bytes->length);
    return base->pending.length < PENDING_BYTES || flush(base, error);
}

bool task_base_fetch(const struct task_base *base, const struct item *item, struct buffer *bytes)
{
    if (!item->extent.archive || item->size > TASK_BASE_MOST_KEPT)
        return false;
    char *room = buffer_reserve(bytes, item->size);
    if (content_read_at(base->data, room, item->size, item->extent.offset) != (ssize_t)item->size ||
        checksum_add(0, room, item->size) != item->extent.checksum)
        return false;
    buffer_commit(bytes, item->size);
    return true;
}

bool task_base_write(const struct task *task, struct task_base *base, uint64_t checkpoint,
                     struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    const char *path = path_join(&arena, task->folder, "base");
    manifest_write(&(struct manifest){.reason = "task", .listing = base->listing}, &bytes);
    if (checkpoint)
        (void)!link(path, arena_format(&arena, "%s/" EARLIER "%" PRIu64, task->folder, checkpoint));
    return flush(base, error) && file_replace(path, bytes.bytes, bytes.length, 0600, error);
}

void task_base_rewind(const char *project, uint64_t checkpoint)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings names = task_names(&arena, state_workspace_folder(&arena, project));
    EACH (name, &names) {
        const char *folder = task_at(&arena, project, *name).folder;
        struct strings paths = dirents_matches(&arena, folder, EARLIER "*");
        const char *earliest = NULL;
        uint64_t lowest = UINT64_MAX;
        EACH (path, &paths) {
            uint64_t number = strtoull(path_name(*path) + strlen(EARLIER), NULL, 10);
            if (number >= checkpoint && number < lowest) {
                lowest = number;
                earliest = *path;
            }
        }
        if (earliest)
            (void)!rename(earliest, path_join(&arena, folder, "base"));
    }
}

void task_base_close(struct task_base *base)
{
    fd_close(&base->data);
    buffer_free(&base->pending);
}
