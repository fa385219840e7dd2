#include "workspace/task/file_tree.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/plan/walk.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <time.h>

void file_tree_describe(struct item *item, const struct stat *status)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    listing_describe(item, status);
    /* Times advance in steps, so the next edit may leave one that is this fresh as it is. */
    int64_t step_ns = status->st_mtim.tv_nsec ? 20000000 : 2000000000;
    item->recent = S_ISREG(item->mode) && item->mtime_ns >= listing_time(now) - step_ns;
}

static struct item *examine(struct arena *arena, int parent, const char *path)
{
    struct stat status;
    if (fstatat(parent, path_name(path), &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0)
        return NULL;
    struct item *item = arena_alloc(arena, sizeof *item);
    item->path = path;
    file_tree_describe(item, &status);
    if (S_ISLNK(item->mode) && !(item->target = path_read_link(arena, parent, path_name(path))))
        return NULL;
    if (!S_ISREG(item->mode) && !S_ISDIR(item->mode) && !S_ISLNK(item->mode))
        item->omission = OMIT_SPECIAL;
    return item;
}

struct item *file_tree_examine(struct arena *arena, struct safe_path *files, const char *path)
{
    int parent = safe_path_parent(files, path);
    return parent < 0 ? NULL : examine(arena, parent, path);
}

static struct item *left_out(struct arena *arena, const char *path, enum omission omission)
{
    struct item *item = arena_alloc(arena, sizeof *item);
    *item = (struct item){.path = path, .mode = S_IFDIR, .omission = omission};
    return item;
}

static bool read_folder(struct arena *arena, const struct file_tree *tree, const char *folder,
                        struct arena *scratch, struct listing *entries)
{
    AUTO_CLOSE int fd = safe_path_open(tree->root, folder, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return safe_path_vanished();
    struct strings paths = {0};
    struct dirents names;
    dirents_start(&names, fd);
    for (const struct dirent64 *entry; (entry = dirents_next(&names));)
        strings_add(scratch, &paths, path_join(arena, folder, entry->d_name));
    strings_sort(&paths);
    EACH (path, &paths) {
        struct item *item = map_get(&tree->hidden, *path) ? left_out(arena, *path, OMIT_HIDDEN)
                                                          : examine(arena, fd, *path);
        if (!item && errno != ENOENT && errno != EINVAL)
            return false;
        if (item && !item->omission && tree->look)
            item->omission = tree->look(tree->context, fd, item);
        if (item)
            PUSH(scratch, entries, item);
    }
    return !names.failed;
}

static void add_item(struct arena *arena, const struct file_tree *tree, struct item *item,
                     struct listing *listing)
{
    PUSH(arena, listing, item);
    if (!S_ISDIR(item->mode) || item->omission)
        return;
    AUTO_ARENA struct arena scratch = {0};
    struct listing entries = {0};
    if (strlen(item->path) >= WALK_MAX_PATH)
        item->omission = OMIT_TOO_DEEP;
    else if (!read_folder(arena, tree, item->path, &scratch, &entries))
        item->omission = OMIT_UNREADABLE;
    for (size_t i = 0; !item->omission && i < entries.count; i++)
        add_item(arena, tree, entries.items[i], listing);
}

bool file_tree_list(struct arena *arena, const struct file_tree *tree, struct listing *listing,
                    struct error *error)
{
    struct item *top = examine(arena, tree->root, "");
    *listing = (struct listing){0};
    if (top)
        add_item(arena, tree, top, listing);
    return (top && !top->omission) || error_errno(error, "cannot read its top folder");
}

int file_tree_open(struct safe_path *files, const char *path)
{
    AUTO_CLOSE int fd = safe_path_file(files, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    errno = ENOENT;
    return S_ISREG(status.st_mode) ? fd_take(&fd) : -1;
}

bool file_tree_holds(struct safe_path *files, const char *path, const struct buffer *bytes)
{
    AUTO_BUFFER struct buffer now = {0};
    AUTO_CLOSE int fd = file_tree_open(files, path);
    return fd >= 0 && file_read_fd(fd, bytes->length, &now) && now.length == bytes->length &&
           memcmp(buffer_text(bytes), buffer_text(&now), bytes->length) == 0;
}

bool file_tree_copy_bytes(int from, int to)
{
    off_t size = lseek(from, 0, SEEK_END);
    if (ioctl(to, FICLONE, from) == 0)
        return true;
    for (off_t at = 0; at < size && (at = lseek(from, at, SEEK_DATA)) >= 0;) {
        off_t end = SMALLER(lseek(from, at, SEEK_HOLE), size);
        if (end < 0 || lseek(to, at, SEEK_SET) < 0)
            return false;
        for (ssize_t sent = 1; at < end && sent;)
            if ((sent = sendfile(to, from, &at, (size_t)(end - at))) < 0)
                return false;
        at = LARGER(end, at + (at == end ? 0 : 1));
    }
    return size >= 0 && ftruncate(to, size) == 0;
}

static bool copy_file(struct file_copy *copy, int from, int parent, struct item *item,
                      size_t most_kept)
{
    int64_t fraction = (item->mtime_ns % LISTING_SECOND + LISTING_SECOND) % LISTING_SECOND;
    const struct timespec times[2] = {
        {.tv_nsec = UTIME_OMIT},
        {.tv_sec = (item->mtime_ns - fraction) / LISTING_SECOND, .tv_nsec = fraction}};
    AUTO_CLOSE int to = openat(parent, path_name(item->path),
                               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, item->mode & ACCESSPERMS);
    buffer_truncate(&copy->bytes, 0);
    copy->is_kept = item->size <= most_kept && file_read_fd(from, most_kept, &copy->bytes);
    struct stat status;
    if (to < 0 ||
        !(copy->is_kept ? file_write_all(to, copy->bytes.bytes, copy->bytes.length)
                        : file_tree_copy_bytes(from, to)) ||
        futimens(to, times) < 0 || fstat(to, &status) < 0)
        return false;
    /* The umask may have taken some away. */
    if ((status.st_mode ^ item->mode) & ACCESSPERMS &&
        (fchmod(to, item->mode & ACCESSPERMS) < 0 || fstat(to, &status) < 0))
        return false;
    file_tree_describe(item, &status);
    return true;
}

bool file_tree_copy(struct file_copy *copy, struct item *item, size_t most_kept,
                    struct error *error)
{
    const char *name = path_name(item->path);
    int parent = safe_path_parent(&copy->to, item->path);
    AUTO_CLOSE int from = S_ISREG(item->mode) ? file_tree_open(&copy->from, item->path) : -1;
    copy->is_kept = false;
    if (S_ISREG(item->mode) && from < 0 && (safe_path_vanished() || errno == EACCES)) {
        item->omission = OMIT_UNREADABLE;
        return true;
    }
    bool is_made = S_ISREG(item->mode) ? from >= 0 && copy_file(copy, from, parent, item, most_kept)
                   : S_ISLNK(item->mode)
                       ? symlinkat(item->target, parent, name) == 0
                       : mkdirat(parent, name, (item->mode & ACCESSPERMS) | S_IRWXU) == 0;
    return is_made || error_errno(error, "cannot copy %s", item->path);
}

void file_tree_end_copy(struct file_copy *copy)
{
    safe_path_end(&copy->from);
    safe_path_end(&copy->to);
    buffer_free(&copy->bytes);
}
