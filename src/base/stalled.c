#include "base/stalled.h"

#include "base/mount_table.h"
#include "base/path.h"
#include "base/process.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { PATIENCE_MS = 2000, MAX_LINKS = 40 };

/* A mount that a program or another machine serves. */
struct served_mount {
    struct stalled_mount mount; /* with no state if it answers */
    bool is_tried;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena served_arena;
static VECTOR(struct served_mount) served;
static bool is_read;

static bool is_served(const char *type)
{
    static const char *const prefixes[] = {"fuse", "nfs",    "cifs",   "smb",  "9p",       "ceph",
                                           "afs",  "lustre", "vboxsf", "coda", "virtiofs", "gpfs"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(type, prefixes[i]))
            return !text_equal(type, "fusectl") && !text_equal(type, "nfsd");
    return false;
}

static void read_served(void)
{
    pthread_mutex_lock(&lock);
    struct mount_table table = {0};
    struct error ignored; /* with no /proc, each mount is taken to answer */
    if (!is_read)
        mount_table_read(&served_arena, &table, &ignored);
    is_read = true;
    EACH (row, &table)
        if (is_served(row->type))
            PUSH(&served_arena, &served, (struct served_mount){.mount.path = row->point});
    pthread_mutex_unlock(&lock);
}

/* It may outlive us, so it keeps nothing that another process could be waiting for. */
static _Noreturn void ask_server(const char *path, int reply)
{
    struct statx status;
    if (!process_keep_descriptors(&reply, 1) || chdir("/") < 0)
        _exit(STATUS_FAILED);
    bool answers = statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_MODE, &status) == 0 ||
                   errno == EACCES || errno == EPERM || errno == ENOENT || errno == ENOSYS;
    _exit(write(0, &answers, sizeof answers) < 0);
}

/* In a process, since a thread that waits in the kernel would keep this one from ending. */
static const char *try_mount(const char *path)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    AUTO_CLOSE int replies = ends[0];
    pid_t child = process_clone(0);
    if (child == 0)
        ask_server(path, ends[1]);
    close(ends[1]);
    if (child < 0)
        return NULL;
    struct pollfd reply = {.fd = replies, .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&reply, 1, PATIENCE_MS)) == 0) {
        kill(child, SIGKILL);
        return "does not answer";
    }
    bool answers = true;
    (void)!read(replies, &answers, sizeof answers);
    TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return answers ? NULL : "is disconnected";
}

static bool is_stalled(struct served_mount *one)
{
    pthread_mutex_lock(&lock);
    if (!one->is_tried)
        one->mount.state = try_mount(one->mount.path);
    one->is_tried = true;
    pthread_mutex_unlock(&lock);
    return one->mount.state != NULL;
}

const struct stalled_mount *stalled_at(const char *real)
{
    read_served();
    EACH (one, &served)
        if (path_within(real, one->mount.path) && is_stalled(one))
            return &one->mount;
    return NULL;
}

const struct stalled_mount *stalled_on_way(const char *path)
{
    read_served();
    if (!served.count)
        return NULL;
    AUTO_ARENA struct arena arena = {0};
    char text[PATH_MAX];
    const char *real = "/";
    const char *rest =
        *path == '/' || !getcwd(text, sizeof text) ? path : path_join(&arena, text, path);
    for (unsigned links = 0; *(rest += strspn(rest, "/")) && links <= MAX_LINKS;) {
        const char *step = arena_copy_bytes(&arena, rest, strcspn(rest, "/"));
        const char *next = path_clean(&arena, path_join(&arena, real, step));
        const struct stalled_mount *mount = stalled_at(next);
        if (mount)
            return mount;
        rest += strlen(step);
        ssize_t length = readlink(next, text, sizeof text);
        if (length < 0 && errno != EINVAL)
            break;
        if (length < 0) {
            real = next;
            continue;
        }
        links++;
        real = *text == '/' ? "/" : real;
        rest = arena_format(&arena, "%.*s%s", (int)length, text, rest);
    }
    return NULL;
}

struct stalled_mounts stalled_under(struct arena *arena, const char *folder)
{
    struct stalled_mounts found = {0};
    read_served();
    EACH (one, &served)
        if (path_within(one->mount.path, folder) && stalled_at(one->mount.path) == &one->mount)
            PUSH(arena, &found, one->mount);
    return found;
}

struct stalled_mounts stalled_met(struct arena *arena)
{
    struct stalled_mounts found = {0};
    EACH (one, &served)
        if (one->mount.state)
            PUSH(arena, &found, one->mount);
    return found;
}

void stalled_forget(void)
{
    arena_free(&served_arena);
    memset(&served, 0, sizeof served);
    is_read = false;
}
