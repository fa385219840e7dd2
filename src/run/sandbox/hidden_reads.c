#include "run/sandbox/hidden_reads.h"

#include "base/event.h"
#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

enum { NAMED_MAX = 100, SETS_MAX = 1000 };

static int open_folder(const char *path)
{
    struct error ignored;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 && file_make_folders(path, 0700, &ignored)
               ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
               : fd;
}

static bool claim_set(struct arena *arena, struct hidden_reads *reads, const char *stand_ins)
{
    for (int number = 0; !reads->set && number < SETS_MAX; number++) {
        const char *set = arena_format(arena, "%s/watched/%d", stand_ins, number);
        AUTO_CLOSE int lock = open_folder(set);
        if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0) {
            if (lock >= 0 && errno == EWOULDBLOCK)
                continue;
            break;
        }
        reads->set = set;
        reads->lock = fd_take(&lock);
    }
    return reads->set;
}

static const struct hidden_file *file_for(struct arena *arena, struct hidden_reads *reads,
                                          const char *path)
{
    EACH (file, &reads->files)
        if (!file->path || text_equal(file->path, path))
            return file;
    size_t number = reads->files.count;
    struct hidden_file file = {.path = number < NAMED_MAX ? arena_copy(arena, path) : NULL,
                               .folder = arena_format(arena, "%s/%zu", reads->set, number)};
    file.fd = open_folder(file.folder);
    PUSH(arena, &reads->files, file);
    return &reads->files.items[number];
}

static bool can_be_read(const struct mount *mount)
{
    return mount->access == ACCESS_HIDDEN && mount->content && *mount->content;
}

const struct plan *hidden_reads_prepare(struct arena *arena, struct hidden_reads *reads,
                                        const struct plan *plan)
{
    const struct mount *first = NULL;
    EACH (mount, &plan->mounts)
        first = !first && can_be_read(mount) ? mount : first;
    if (!first || plan->target.is_remote ||
        !claim_set(&reads->arena, reads, path_parent(arena, first->source)))
        return plan;
    struct plan *copy = arena_alloc(arena, sizeof *copy);
    *copy = *plan;
    copy->mounts = (__typeof__(copy->mounts)){0};
    EACH (planned, &plan->mounts) {
        struct mount mount = *planned;
        const struct hidden_file *file =
            can_be_read(&mount) ? file_for(&reads->arena, reads, mount.path) : NULL;
        const char *name = file ? path_name(mount.source) : NULL;
        if (file && (linkat(AT_FDCWD, mount.source, file->fd, name, 0) == 0 || errno == EEXIST))
            mount.source = path_join(arena, file->folder, name);
        PUSH(arena, &copy->mounts, mount);
    }
    return copy;
}

static void on_signals(void *context, UNUSED unsigned events)
{
    struct hidden_reads *reads = context;
    struct signalfd_siginfo received;
    while (read(reads->signals.fd, &received, sizeof received) == sizeof received) {
        EACH (file, &reads->files) {
            if (file->fd != received.ssi_fd || !file->is_watched)
                continue;
            file->is_watched = false;
            if (file->path)
                event_emit(
                    &(struct event){.type = EVENT_WITHHELD, .kind = "file", .target = file->path});
            else
                event_withheld("file", "a hidden file", NULL,
                               "a hidden file was read, one of more than %d; `qodersbx plan` lists "
                               "them, and --unhide shows one",
                               NAMED_MAX);
        }
    }
}

/* The kernel sends SIGIO in place of a signal that it has no room to queue. */
static bool catch_signals(struct hidden_reads *reads, struct loop *loop)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGRTMIN);
    sigaddset(&signals, SIGIO);
    int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0)
        return false;
    sigprocmask(SIG_BLOCK, &signals, NULL);
    reads->loop = loop;
    reads->signals = (struct watch){.fd = fd, .ready = on_signals, .context = reads};
    loop_watch(loop, &reads->signals, LOOP_READ);
    return true;
}

void hidden_reads_watch(struct hidden_reads *reads, struct loop *loop)
{
    if (!reads->files.count || (!reads->loop && !catch_signals(reads, loop)))
        return;
    struct f_owner_ex this_thread = {F_OWNER_TID, gettid()};
    EACH (file, &reads->files)
        file->is_watched = file->is_watched || (fcntl(file->fd, F_SETOWN_EX, &this_thread) == 0 &&
                                                fcntl(file->fd, F_SETSIG, SIGRTMIN) == 0 &&
                                                fcntl(file->fd, F_NOTIFY, DN_ACCESS) == 0);
}

void hidden_reads_catch_up(struct hidden_reads *reads)
{
    if (reads->loop)
        on_signals(reads, LOOP_READ);
}

void hidden_reads_stop(struct hidden_reads *reads)
{
    EACH (file, &reads->files)
        fd_close(&file->fd);
    if (reads->loop) {
        loop_watch(reads->loop, &reads->signals, 0);
        fd_close(&reads->signals.fd);
    }
    if (reads->set)
        fd_close(&reads->lock);
    arena_free(&reads->arena);
    *reads = (struct hidden_reads){0};
}
