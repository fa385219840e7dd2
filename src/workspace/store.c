#include "workspace/store.h"

#include "base/dirents.h"
#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "base/whereabouts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#define DRAFT "draft"
#define RESERVE "../../../reserve" /* one for all workspaces */
#define UNDOING "undoing"
#define UNDOING_MAGIC "qodersbx undoing 1\n"

/* A checkpoint gets a new base once it spells out more than one item in this many. */
enum { OUTGROWN = 8 };
enum { USUAL_HEAD = 2048, RESERVE_BYTES = 128 * 1024, PLENTY = 4 * RESERVE_BYTES };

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
    AUTO_CLOSE int fd = openat(store->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct dirents entries;
    dirents_start(&entries, fd);
    for (const struct dirent64 *entry; fd >= 0 && (entry = dirents_next(&entries));) {
        uint64_t number = strtoull(entry->d_name, NULL, 10);
        struct store_name name = store_name(number, kind);
        if (number && strcmp(entry->d_name, name.text) == 0)
            PUSH(arena, numbers, number);
    }
    if (fd < 0 || entries.failed)
        return error_errno(error, "cannot read %s", store->path);
    if (numbers->count)
        qsort(numbers->items, numbers->count, sizeof *numbers->items, highest_first);
    return true;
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
        id.born_ns = (uint64_t)status.stx_btime.tv_sec * LISTING_SECOND + status.stx_btime.tv_nsec;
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
    if (access == STORE_WRITE)
        whereabouts_note(path_parent(arena, store->path), workspace);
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

const uint64_t *store_shares(struct arena *arena, const struct store *store)
{
    static const char *const kinds[] = {"checkpoint", "tar", "base"};
    const struct numbers *checkpoints = &store->checkpoints;
    uint64_t *shares = arena_alloc(arena, (checkpoints->count + 1) * sizeof *shares);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct numbers files;
        struct error ignored;
        size_t owner = 0; /* the oldest that is not older than the file */
        store_list(arena, store, kinds[i], &files, &ignored);
        EACH (file, &files) {
            while (owner + 1 < checkpoints->count && checkpoints->items[owner + 1] >= *file)
                owner++;
            shares[owner] += store_size(store, *file, kinds[i]);
        }
    }
    return shares;
}

bool store_find(const struct store *store, const char *id, uint64_t *number, struct error *error)
{
    *number = id[strspn(id, "0123456789")] ? 0 : strtoull(id, NULL, 10);
    return store_index(&store->checkpoints, *number) < store->checkpoints.count ||
           error_set(error, "there is no checkpoint '%s'; `qodersbx checkpoint --list` shows them",
                     id);
}

static bool read_file(const struct store *store, const char *name, struct buffer *bytes)
{
    AUTO_CLOSE int fd = openat(store->folder, name, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && file_read_fd(fd, SIZE_MAX / 4, bytes);
}

static bool read_head(struct arena *arena, const struct store *store, struct store_name name,
                      struct buffer *bytes, struct manifest *manifest, struct error *error)
{
    if (!read_file(store, name.text, bytes))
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
        manifest->is_foreign = (uint64_t)listing_time(status.st_ctim) < store->project.born_ns;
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
        if (!read_head(arena, store, name, &bytes, manifest, error))
            return false;
    }
    mark_foreign(store, manifest);
    return true;
}

bool store_is_foreign(const struct store *store, uint64_t number)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest;
    struct error ignored;
    return number && store_describe(&arena, store, number, &manifest, &ignored) &&
           manifest.is_foreign;
}

/* Reads a checkpoint's file and its base into `base`; with no `base`, a base's file. */
static bool load(struct arena *arena, const struct store *store, struct store_name name,
                 struct manifest *manifest, struct manifest *base, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (!read_head(arena, store, name, &bytes, manifest, error) ||
        (base && !load(arena, store, store_name(manifest->base, "base"), base, NULL, error)))
        return false;
    if (base)
        manifest->base_listing = base->listing;
    return manifest_read_listing(arena, &bytes, manifest, error) ||
           error_wrap(error, "cannot read %s/%s", store->path, name.text);
}

bool store_load(struct arena *arena, const struct store *store, uint64_t number,
                struct manifest *manifest, struct error *error)
{
    struct manifest base = {0};
    *manifest = (struct manifest){.number = number};
    if (!load(arena, store, store_name(number, "checkpoint"), manifest, &base, error))
        return error_wrap(error, "checkpoint %" PRIu64 " is unusable", number);
    mark_foreign(store, manifest);
    return true;
}

/* Adds or replaces it at one stroke, and puts it on the disk. */
static bool write_file(const struct store *store, const char *name, const struct buffer *bytes,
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
    return write_file(store, name.text, &bytes, error);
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
    if (!write_file(store, name.text, &bytes, error)) {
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

struct undo_record store_latest_undo(const struct store *store)
{
    AUTO_BUFFER struct buffer bytes = {0};
    struct undo_record record = {0};
    if (!read_file(store, UNDOING, &bytes) || !text_starts_with(buffer_text(&bytes), UNDOING_MAGIC))
        return record;
    char *at = bytes.bytes + strlen(UNDOING_MAGIC);
    record.target = strtoull(at, &at, 10);
    record.saved = strtoull(at, &at, 10);
    record.last = strtoull(at, &at, 10);
    record.paths = strtoull(at, &at, 10);
    record.finished = strtoull(at, &at, 10);
    return record;
}

struct undo_record store_unfinished_undo(const struct store *store)
{
    struct undo_record record = store_latest_undo(store);
    return record.finished || store_is_foreign(store, record.saved) ? (struct undo_record){0}
                                                                    : record;
}

void store_warn_if_unfinished(const struct store *store)
{
    if (store_unfinished_undo(store).target)
        event_warning("an undo is unfinished, so the workspace may be half restored; run the same "
                      "`qodersbx undo` again to finish it");
}

const char *store_journal(struct store *store)
{
    return path_join(&store->arena, store->path, "journal");
}

bool store_note_undo(struct store *store, const struct undo_record *record, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    buffer_format(&bytes, UNDOING_MAGIC "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %d\n",
                  record->target, record->saved, record->last, record->paths, record->finished);
    return write_file(store, UNDOING, &bytes, error);
}

void store_end_undo(struct store *store, struct undo_record *record)
{
    struct error ignored;
    record->finished = true;
    if (!store_note_undo(store, record, &ignored))
        unlinkat(store->folder, UNDOING, 0);
}

void store_hold_reserve(const struct store *store)
{
    struct statvfs disk;
    if (faccessat(store->folder, RESERVE, F_OK, 0) == 0 || fstatvfs(store->folder, &disk) < 0 ||
        disk.f_bavail * disk.f_frsize < PLENTY)
        return;
    AUTO_CLOSE int fd = openat(store->folder, RESERVE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && posix_fallocate(fd, 0, RESERVE_BYTES) != 0)
        store_release_reserve(store);
}

bool store_release_reserve(const struct store *store)
{
    return unlinkat(store->folder, RESERVE, 0) == 0;
}
