#include "policy/plan/walk.h"

#include "base/checksum.h"
#include "base/file.h"
#include "base/path.h"
#include "base/stalled.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <time.h>

enum {
    FORMAT_VERSION = 3,
    MAX_NOTES = 256 * 1024 * 1024,
    WORTH_STORING = 100, /* entries */
    ZFS_MAGIC = 0x2fc12fc1,
    SECOND = 1000 * 1000 * 1000,
    LONGEST_TICK = SECOND / 50,
};

/* In the notes this is followed by the folder's name, the reported names and the folders in it,
 * in the order of their names. */
struct __attribute__((packed)) noted_folder {
    uint64_t inode;
    int64_t changed; /* 0: not to be relied on */
    uint32_t size;   /* with all that follows it */
    uint32_t names_size;
};

struct __attribute__((packed)) file_header {
    uint32_t version;
    uint64_t checksum;
};

struct tree_walk {
    struct arena *arena;
    const struct walk_rules *rules;
    struct walk_result *result;
    struct buffer notes;
    int root;
    int watcher; /* or -1 */
    struct stalled_mounts stalled;
    bool is_local;
    dev_t device;
    int64_t now;
    char path[PATH_MAX]; /* of the folder at hand, from the root */
    size_t length;
    struct dirents listing;
};

static const char *name_of(const struct noted_folder *folder)
{
    return (const char *)(folder + 1);
}

static const struct noted_folder *first_child(const struct noted_folder *folder)
{
    return (const struct noted_folder *)(name_of(folder) + folder->names_size);
}

static const struct noted_folder *after(const struct noted_folder *folder)
{
    return (const struct noted_folder *)((const char *)folder + folder->size);
}

/* For names that come in order: the search starts where the last one ended. */
static const struct noted_folder *find_child(const struct noted_folder *parent,
                                             const struct noted_folder **cursor, const char *name)
{
    while (*cursor < after(parent) && strcmp(name_of(*cursor), name) < 0)
        *cursor = after(*cursor);
    return *cursor < after(parent) && strcmp(name_of(*cursor), name) == 0 ? *cursor : NULL;
}

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

/* No command can set a change time, but a second change in the same tick would leave it as is. */
static int64_t reliable_change_time(const struct tree_walk *walk, const struct stat *status)
{
    int64_t changed = nanoseconds(status->st_ctim);
    int64_t tick = status->st_ctim.tv_nsec ? LONGEST_TICK : 2 * (int64_t)SECOND;
    bool reliable = walk->is_local && status->st_dev == walk->device && changed < walk->now - tick;
    return reliable ? changed : 0;
}

static const char *relative_path(const struct tree_walk *walk)
{
    return walk->length ? walk->path + 1 : ".";
}

static void add_path(struct tree_walk *walk, struct strings *list, const char *name)
{
    const char *folder = path_join(walk->arena, walk->rules->root, walk->path + !!walk->length);
    strings_add(walk->arena, list, path_join(walk->arena, folder, name));
}

static bool is_stalled(const struct tree_walk *walk)
{
    EACH (mount, &walk->stalled)
        if (text_equal(path_below(mount->path, walk->rules->root), relative_path(walk)))
            return true;
    return false;
}

/* By its descriptor, since a command may be swapping links into the path. */
static void watch_folder(struct tree_walk *walk, int fd, const struct stat *status)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    walk->result->is_watched =
        walk->result->is_watched && status->st_dev == walk->device &&
        inotify_add_watch(walk->watcher, path, IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB) >= 0;
}

static bool is_unchanged(const struct tree_walk *walk, const struct noted_folder *old)
{
    struct stat status;
    return old && old->changed &&
           fstatat(walk->root, relative_path(walk), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           status.st_ino == old->inode && reliable_change_time(walk, &status) == old->changed;
}

static bool may_hold_anything(const struct tree_walk *walk, int failure)
{
    struct stat status;
    if (failure == EACCES)
        return fstatat(walk->root, relative_path(walk), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
               dirents_is_locked(&status);
    return failure != ENOENT && failure != ENOTDIR && failure != ELOOP;
}

/* Notes the reported names, and puts those of the folders to enter in `children`. False if the
 * folder is closed. */
static bool read_folder(struct tree_walk *walk, const char *name, struct noted_folder *folder,
                        struct arena *scratch, struct strings *children)
{
    AUTO_CLOSE int fd = file_open_no_links(walk->root, relative_path(walk), O_RDONLY | O_DIRECTORY);
    struct stat status;
    if (fd < 0)
        return !may_hold_anything(walk, errno);
    if (walk->length > WALK_MAX_PATH || fstat(fd, &status) < 0 || dirents_is_locked(&status))
        return false;
    watch_folder(walk, fd, &status);
    size_t count = 0;
    dirents_start(&walk->listing, fd);
    for (const struct dirent64 *entry; (entry = dirents_next(&walk->listing)); count++) {
        unsigned verdict = walk->rules->look(walk->rules->context, fd, name, entry);
        if (verdict & WALK_REPORT)
            buffer_add(&walk->notes, entry->d_name, strlen(entry->d_name) + 1);
        if ((verdict & WALK_ENTER) && entry->d_type == DT_DIR)
            strings_add(scratch, children, arena_copy(scratch, entry->d_name));
    }
    strings_sort(children);
    if (walk->listing.failed)
        return false;
    folder->inode = status.st_ino;
    folder->changed = reliable_change_time(walk, &status);
    walk->result->entries_noted += folder->changed ? count + 1 : 0;
    return true;
}

static void visit(struct tree_walk *walk, const char *name, const struct noted_folder *old);

static void enter(struct tree_walk *walk, const char *name, const struct noted_folder *old)
{
    size_t length = walk->length;
    walk->path[length] = '/';
    walk->length = (size_t)(stpcpy(walk->path + length + 1, name) - walk->path);
    visit(walk, name, old);
    walk->path[walk->length = length] = '\0';
}

static void visit(struct tree_walk *walk, const char *name, const struct noted_folder *old)
{
    size_t start = walk->notes.length;
    struct noted_folder folder = {0};
    AUTO_ARENA struct arena scratch = {0};
    struct strings children = {0};
    bool stalled = is_stalled(walk);
    bool unchanged = !stalled && is_unchanged(walk, old);
    walk->result->folder_count++;
    if (unchanged) {
        folder = *old;
        buffer_add(&walk->notes, old, sizeof *old + old->names_size);
    } else {
        buffer_add(&walk->notes, &folder, sizeof folder);
        buffer_add(&walk->notes, name, strlen(name) + 1);
        if (!stalled && !read_folder(walk, name, &folder, &scratch, &children))
            add_path(walk, &walk->result->closed, "");
        folder.names_size = (uint32_t)(walk->notes.length - start - sizeof folder);
    }
    for (size_t at = start + sizeof folder + strlen(name) + 1; at < walk->notes.length;
         at += strlen(walk->notes.bytes + at) + 1)
        add_path(walk, &walk->result->found, walk->notes.bytes + at);

    const struct noted_folder *cursor = old ? first_child(old) : NULL;
    for (; unchanged && cursor < after(old); cursor = after(cursor))
        enter(walk, name_of(cursor), cursor);
    EACH (child, &children)
        enter(walk, *child, old ? find_child(old, &cursor, *child) : NULL);
    folder.size = (uint32_t)(walk->notes.length - start);
    memcpy(walk->notes.bytes + start, &folder, sizeof folder);
}

/* Network and user-space file systems keep their times by another clock, or not at all. */
static bool keeps_change_times(int fd)
{
    static const uint32_t kinds[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                     F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC,
                                     ZFS_MAGIC};
    struct statfs system;
    if (fstatfs(fd, &system) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i])
            return true;
    return false;
}

struct walk_result walk_tree(struct arena *arena, const struct walk_rules *rules,
                             const struct walk_result *earlier, int watcher)
{
    struct walk_result result = {0};
    AUTO_CLOSE int root = file_open_no_links(AT_FDCWD, rules->root, O_PATH | O_DIRECTORY);
    struct stat status;
    if (root < 0 || fstat(root, &status) < 0 || dirents_is_locked(&status)) {
        strings_add(arena, &result.closed, rules->root);
        return result;
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    struct tree_walk walk = {.arena = arena,
                             .rules = rules,
                             .result = &result,
                             .root = root,
                             .watcher = watcher,
                             .stalled = stalled_under(arena, rules->root),
                             .is_local = keeps_change_times(root),
                             .device = status.st_dev,
                             .now = nanoseconds(now)};
    result.is_watched = watcher >= 0 && walk.is_local && !walk.stalled.count;
    const struct noted_folder *old = earlier ? (const struct noted_folder *)earlier->notes : NULL;
    visit(&walk, rules->name, old);
    result.notes = buffer_copy(arena, &walk.notes);
    result.notes_length = walk.notes.length;
    buffer_free(&walk.notes);
    return result;
}

struct walk_result walk_tree_cached(struct draft *draft, const struct walk_rules *rules,
                                    const char *file, uint64_t key)
{
    /* Against a crash, and against notes that other rules made. No sandbox can write the file. */
    uint64_t seed = checksum_add(key, rules->root, strlen(rules->root));
    struct file_header header;
    struct walk_result earlier = {0};
    size_t length = 0;
    const char *bytes = file_read(draft->arena, file, MAX_NOTES, &length);
    if (bytes && length > sizeof header) {
        memcpy(&header, bytes, sizeof header);
        if (header.version == FORMAT_VERSION &&
            header.checksum == checksum_add(seed, bytes + sizeof header, length - sizeof header))
            earlier = (struct walk_result){.notes = bytes + sizeof header,
                                           .notes_length = length - sizeof header};
    }
    struct walk_result result = walk_tree(draft->arena, rules, &earlier, -1);
    if (result.entries_noted >= WORTH_STORING) {
        header = (struct file_header){FORMAT_VERSION,
                                      checksum_add(seed, result.notes, result.notes_length)};
        char *stored = arena_alloc(draft->arena, sizeof header + result.notes_length);
        memcpy(mempcpy(stored, &header, sizeof header), result.notes, result.notes_length);
        PUSH(draft->arena, &draft->notes->records,
             (struct record){file, stored, sizeof header + result.notes_length, true});
    }
    return result;
}
