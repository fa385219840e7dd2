#include "workspace/store.h"

#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/vfs.h>

#define DRAFT "draft"
#define UNDOING "undoing"
#define UNDOING_MAGIC "qodersbx undoing 1\n"

/* A checkpoint gets a new base once it spells out more than one item in this many. */
enum { OUTGROWN = 8 };
enum { USUAL_HEAD = 2048, BILLION = 1000000000 };

struct store_name store_name(uint64_t number, const char *kind)
{
    struct store_name name;
    snprintf(name.text, sizeof name.text, "%" PRIu64 ".%s", number, kind);
    return name;
}

uint64_t store_size(const struct store *store, uint64_t number, const char *kind)
{
    struct store_name name = store_name(number, kind);
    struct stat status;
    return fstatat(store->folder, name.text, &status, 0) == 0 ? (uint64_t)status.st_size : 0;
}

void store_remove(const struct store *store, uint64_t number, const char *kind)
{
    struct store_name name = store_name(number, kind);
    unlinkat(store->folder, name.text, 0);
}

static int highest_first(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first < second) - (first > second);
}

bool store_list(struct arena *arena, const struct store *store, const char *kind,
                struct numbers *numbers, struct error *error)
{
    *numbers = (struct numbers){0};
    DIR *folder = opendir(store->path);
    if (!folder)
        return error_errno(error, "cannot read %s", store->path);
    for (struct dirent *entry; (errno = 0, entry = readdir(folder));) {
        uint64_t number = strtoull(entry->d_name, NULL, 10);
        struct store_name name = store_name(number, kind);
        if (number && strcmp(entry->d_name, name.text) == 0)
            PUSH(arena, numbers, number);
    }
    bool complete = errno == 0 || error_errno(error, "cannot read %s", store->path);
    closedir(folder);
    if (numbers->count)
        qsort(numbers->items, numbers->count, sizeof *numbers->items, highest_first);
    return complete;
}

size_t store_index(const struct numbers *numbers, uint64_t number)
{
    if (!numbers->count)
        return 0;
    const uint64_t *found =
        bsearch(&number, numbers->items, numbers->count, sizeof number, highest_first);
    return found ? (size_t)(found - numbers->items) : numbers->count;
}

struct folder_id store_identify(const char *folder)
{
    struct statx status;
    struct statfs system;
    if (statx(AT_FDCWD, folder, 0, STATX_INO | STATX_BTIME, &status) < 0 ||
        statfs(folder, &system) < 0)
        return (struct folder_id){0};
    struct folder_id id = {.inode = status.stx_ino};
    /* On an overlay, a folder is born again at the first write to it. */
    if ((status.stx_mask & STATX_BTIME) && system.f_type != OVERLAYFS_SUPER_MAGIC)
        id.born_ns = (uint64_t)status.stx_btime.tv_sec * BILLION + status.stx_btime.tv_nsec;
    return id;
}

static bool lock(int folder, int kind)
{
    if (flock(folder, kind | LOCK_NB) == 0)
        return true;
    event_progress("waiting for another checkpoint or undo in this workspace", 0, 0);
    bool locked = TEMP_FAILURE_RETRY(flock(folder, kind)) == 0;
    event_progress_end();
    return locked;
}

bool store_open(struct store *store, const char *workspace, enum store_access access,
                struct error *error)
{
    *store = (struct store){.folder = -1, .project = store_identify(workspace)};
    struct arena *arena = &store->arena;
    store->path = path_join(arena, state_workspace_folder(arena, workspace), "checkpoints");
    if (access == STORE_WRITE && !state_make_folder(store->path, error))
        return false;
    store->folder = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->folder < 0)
        return (errno == ENOENT && access == STORE_READ) ||
               error_errno(error, "cannot open %s", store->path);
    if (!lock(store->folder, access == STORE_WRITE ? LOCK_EX : LOCK_SH))
        return error_errno(error, "cannot lock %s", store->path);
    if (!store_list(arena, store, "checkpoint", &store->checkpoints, error))
        return false;
    if (access == STORE_WRITE) { /* what a killed writer leaves */
        unlinkat(store->folder, DRAFT, 0);
        store_remove(store, store_newest(store) + 1, "tar");
    }
    return true;
}

void store_unlock(struct store *store)
{
    if (store->folder >= 0)
        flock(store->folder, LOCK_UN);
}

void store_close(struct store *store)
{
    fd_close(&store->folder);
    arena_free(&store->arena);
}

uint64_t store_newest(const struct store *store)
{
    return store->checkpoints.count ? store->checkpoints.items[0] : 0;
}

bool store_find(const struct store *store, const char *id, uint64_t *number, struct error *error)
{
    *number = id[strspn(id, "0123456789")] ? 0 : strtoull(id, NULL, 10);
    EACH (each, &store->checkpoints)
        if (*each == *number)
            return true;
    return error_set(error, "there is no checkpoint '%s'; `qodersbx checkpoint --list` shows them",
                     id);
}

bool store_read_file(const struct store *store, const char *name, struct buffer *bytes)
{
    AUTO_CLOSE int fd = openat(store->folder, name, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && file_read_fd(fd, SIZE_MAX / 4, bytes);
}

static bool read_manifest(struct arena *arena, const struct store *store, struct store_name name,
                          struct buffer *bytes, struct manifest *manifest, struct error *error)
{
    if (!store_read_file(store, name.text, bytes))
        return error_errno(error, "cannot read %s/%s", store->path, name.text);
    return manifest_read_head(arena, bytes, manifest, error) ||
           error_wrap(error, "cannot read %s/%s", store->path, name.text);
}

static void mark_foreign(const struct store *store, struct manifest *manifest)
{
    struct store_name name = store_name(manifest->number, "checkpoint");
    struct stat status;
    if (manifest->folder.inode)
        manifest->is_foreign = manifest->folder.inode != store->project.inode ||
                               manifest->folder.born_ns != store->project.born_ns;
    /* Format 1 names no folder, but cannot be of one that is younger than itself. */
    else if (fstatat(store->folder, name.text, &status, 0) == 0)
        manifest->is_foreign =
            (uint64_t)status.st_ctim.tv_sec * BILLION + (uint64_t)status.st_ctim.tv_nsec <
            store->project.born_ns;
}

bool store_describe(struct arena *arena, const struct store *store, uint64_t number,
                    struct manifest *manifest, struct error *error)
{
    struct store_name name = store_name(number, "checkpoint");
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_CLOSE int fd = openat(store->folder, name.text, O_RDONLY | O_CLOEXEC);
    ssize_t got = read(fd, buffer_reserve(&bytes, USUAL_HEAD), USUAL_HEAD);
    buffer_commit(&bytes, (size_t)LARGER(got, 0));
    *manifest = (struct manifest){.number = number};
    if (!manifest_read_head(arena, &bytes, manifest, error)) {
        buffer_truncate(&bytes, 0);
        if (!read_manifest(arena, store, name, &bytes, manifest, error))
            return false;
    }
    mark_foreign(store, manifest);
    return true;
}

static bool read_listing(struct arena *arena, const struct store *store, struct store_name name,
                         const struct buffer *bytes, struct manifest *manifest, struct error *error)
{
    return manifest_read_listing(arena, bytes, manifest, error) ||
           error_wrap(error, "cannot read %s/%s", store->path, name.text);
}

static bool load_base(struct arena *arena, const struct store *store, struct manifest *manifest,
                      struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    struct manifest base = {0};
    struct store_name name = store_name(manifest->base, "base");
    if (!read_manifest(arena, store, name, &bytes, &base, error) ||
        !read_listing(arena, store, name, &bytes, &base, error))
        return false;
    manifest->base_listing = base.listing;
    return true;
}

bool store_load(struct arena *arena, const struct store *store, uint64_t number,
                struct manifest *manifest, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    *manifest = (struct manifest){.number = number};
    struct store_name name = store_name(number, "checkpoint");
    if (!read_manifest(arena, store, name, &bytes, manifest, error) ||
        !load_base(arena, store, manifest, error) ||
        !read_listing(arena, store, name, &bytes, manifest, error))
        return error_wrap(error, "checkpoint %" PRIu64 " is unusable", number);
    mark_foreign(store, manifest);
    return true;
}

bool store_write_file(const struct store *store, const char *name, const struct buffer *bytes,
                      struct error *error)
{
    AUTO_CLOSE int fd =
        openat(store->folder, DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0 && file_write_all(fd, bytes->bytes, bytes->length) && fdatasync(fd) == 0 &&
        renameat(store->folder, DRAFT, store->folder, name) == 0) {
        /* It is in place, so this must not count as a failure; not every file system can. */
        fsync(store->folder);
        return true;
    }
    error_errno(error, "cannot write %s/%s", store->path, name);
    unlinkat(store->folder, DRAFT, 0);
    return false;
}

static bool write_base(struct store *store, struct manifest *manifest, struct error *error)
{
    struct numbers bases;
    if (!store_list(&store->arena, store, "base", &bases, error))
        return false;
    /* Never the number of a base that went missing: an old checkpoint would take it for its own. */
    uint64_t number = LARGER(manifest->number, bases.count ? bases.items[0] + 1 : 0);
    struct store_name name = store_name(number, "base");
    AUTO_BUFFER struct buffer bytes = {0};
    manifest_write(&(struct manifest){.reason = "", .listing = manifest->listing}, &bytes);
    manifest->base = number;
    manifest->base_listing = manifest->listing;
    return store_write_file(store, name.text, &bytes, error);
}

bool store_commit(struct store *store, struct manifest *manifest, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    bool rebase =
        !manifest->base || (manifest_write(manifest, &bytes) > manifest->listing.count / OUTGROWN &&
                            !manifest->keeps_base);
    if (rebase) {
        if (!write_base(store, manifest, error))
            return false;
        buffer_truncate(&bytes, 0);
        manifest_write(manifest, &bytes);
    }
    struct store_name name = store_name(manifest->number, "checkpoint");
    if (!store_write_file(store, name.text, &bytes, error)) {
        if (rebase)
            store_remove(store, manifest->base, "base");
        return false;
    }
    if (manifest->number != store_newest(store)) {
        PUSH(&store->arena, &store->checkpoints, manifest->number);
        qsort(store->checkpoints.items, store->checkpoints.count, sizeof(uint64_t), highest_first);
    }
    return true;
}

struct undoing store_latest_undo(const struct store *store)
{
    AUTO_BUFFER struct buffer bytes = {0};
    struct undoing undoing = {0};
    if (!store_read_file(store, UNDOING, &bytes) ||
        !text_starts_with(buffer_text(&bytes), UNDOING_MAGIC))
        return undoing;
    char *at = bytes.bytes + strlen(UNDOING_MAGIC);
    undoing.target = strtoull(at, &at, 10);
    undoing.saved = strtoull(at, &at, 10);
    undoing.last = strtoull(at, &at, 10);
    undoing.paths = strtoull(at, &at, 10);
    undoing.finished = strtoull(at, &at, 10);
    return undoing;
}

struct undoing store_undoing(const struct store *store)
{
    struct undoing undoing = store_latest_undo(store);
    return undoing.finished ? (struct undoing){0} : undoing;
}

bool store_note_undo(struct store *store, const struct undoing *undoing, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    buffer_format(&bytes, UNDOING_MAGIC "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %d\n",
                  undoing->target, undoing->saved, undoing->last, undoing->paths,
                  undoing->finished);
    return store_write_file(store, UNDOING, &bytes, error);
}

void store_end_undo(struct store *store, struct undoing *undoing)
{
    struct error ignored;
    undoing->finished = true;
    if (!store_note_undo(store, undoing, &ignored))
        unlinkat(store->folder, UNDOING, 0);
}
