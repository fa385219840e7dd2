#include "workspace/writers.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

/* An idle PostgreSQL has none of its files open. It works in the folder that holds this one. */
#define SERVER_LOCK "postmaster.pid"

/* A file that may be open for writing, or a server's folder. */
struct suspect {
    const char *path;
    struct stat status;
    bool is_certain;
    pid_t process;
};

struct suspects {
    VECTOR(struct suspect);
};

/* The kernel grants no read lease on a file that is open or mapped for writing, in any namespace
 * and by any user. Returns 0 if it is not, EAGAIN if it is, or why there is no telling. */
static int ask_kernel(int fd)
{
    /* SIGIO would end us if somebody opened the file during the lease. */
    if (fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0)
        return 0;
    int code = errno;
    struct statfs system;
    uint32_t type = fstatfs(fd, &system) == 0 ? (uint32_t)system.f_type : 0;
    /* These say the same when their server has not delegated the file. */
    bool is_remote =
        type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC;
    return is_remote ? ENOTSUP : code;
}

static void suspect_files(struct arena *arena, struct safe_path *files,
                          const struct changes *changes, struct suspects *suspects)
{
    EACH (change, changes) {
        if (!change->present || !S_ISREG(change->present->mode))
            continue;
        struct suspect suspect = {.path = change->present->path};
        AUTO_CLOSE int fd = safe_path_file(files, suspect.path);
        int code = fd < 0 ? 0 : ask_kernel(fd);
        suspect.is_certain = code == EAGAIN;
        if (code && fstat(fd, &suspect.status) == 0)
            PUSH(arena, suspects, suspect);
    }
}

static bool changes_under(const struct changes *changes, const char *folder)
{
    EACH (change, changes)
        if (listing_is_under(apply_path(change), folder))
            return true;
    return false;
}

static void suspect_servers(struct arena *arena, struct safe_path *files,
                            const struct listing *present, const struct changes *changes,
                            bool has_unseen, struct suspects *suspects)
{
    EACH (item, present) {
        const char *path = (*item)->path;
        if (!text_equal(path_name(path), SERVER_LOCK))
            continue;
        struct suspect suspect = {.path = listing_parent(arena, path), .is_certain = has_unseen};
        if (changes_under(changes, suspect.path) &&
            fstat(safe_path_parent(files, path), &suspect.status) == 0)
            PUSH(arena, suspects, suspect);
    }
}

static int by_inode(const void *a, const void *b)
{
    const struct stat *first = &((const struct suspect *)a)->status;
    const struct stat *second = &((const struct suspect *)b)->status;
    if (first->st_dev != second->st_dev)
        return first->st_dev < second->st_dev ? -1 : 1;
    return (first->st_ino > second->st_ino) - (first->st_ino < second->st_ino);
}

/* Follows one of /proc's links. A mount that never answers must not be asked. */
static void note_user(const struct suspects *suspects, pid_t process, int folder, const char *link,
                      mode_t type)
{
    struct statx found;
    if (statx(folder, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &found) < 0 ||
        (found.stx_mode & S_IFMT) != type)
        return;
    struct suspect key = {.status = {.st_dev = makedev(found.stx_dev_major, found.stx_dev_minor),
                                     .st_ino = found.stx_ino}};
    struct suspect *suspect = bsearch(&key, suspects->items, suspects->count, sizeof key, by_inode);
    if (suspect && !suspect->process)
        suspect->process = process;
}

static void search_process(const struct suspects *suspects, pid_t process)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int folder =
        open(arena_format(&arena, "/proc/%d/fd", process), O_RDONLY | O_CLOEXEC);
    struct dirents entries;
    dirents_start(&entries, folder);
    note_user(suspects, process, folder, "../cwd", S_IFDIR);
    struct stat link; /* its mode tells how the file was opened */
    for (const struct dirent64 *entry; (entry = dirents_next(&entries));)
        if (fstatat(folder, entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISLNK(link.st_mode) && (link.st_mode & S_IWUSR))
            note_user(suspects, process, folder, entry->d_name, S_IFREG);
}

static void search_processes(const struct suspects *suspects)
{
    AUTO_CLOSE int folder = open("/proc", O_RDONLY | O_CLOEXEC);
    struct dirents entries;
    dirents_start(&entries, folder);
    qsort(suspects->items, suspects->count, sizeof *suspects->items, by_inode);
    for (const struct dirent64 *entry; (entry = dirents_next(&entries));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process && process != getpid())
            search_process(suspects, process);
    }
}

const char *writers_describe(struct arena *arena, pid_t process)
{
    const char *name = file_read(arena, arena_format(arena, "/proc/%d/comm", process), 64, NULL);
    return name ? arena_format(arena, "process %d (%s)", process, text_trim(arena, name))
                : "a process";
}

bool writers_check(struct safe_path *files, const struct listing *present,
                   const struct changes *changes, bool has_unseen, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct suspects suspects = {0};
    suspect_files(&arena, files, changes, &suspects);
    suspect_servers(&arena, files, present, changes, has_unseen, &suspects);
    if (suspects.count)
        search_processes(&suspects);
    const struct suspect *named = NULL;
    size_t count = 0;
    EACH (suspect, &suspects)
        if (suspect->is_certain || suspect->process) {
            count++;
            if (!named || listing_order(suspect->path, named->path) < 0)
                named = suspect;
        }
    if (!named)
        return true;
    const char *who = writers_describe(&arena, named->process);
    const char *path = *named->path ? named->path : ".";
    if (S_ISDIR(named->status.st_mode))
        return error_set(error, "%s is running a database in %s/, as its " SERVER_LOCK " shows",
                         who, path);
    return error_set(error, "%s has %s open for writing%s", who, path,
                     count > 1 ? arena_format(&arena, ", and %zu more are in use", count - 1) : "");
}
