#include "run/sandbox/monitor.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/path.h"
#include "base/process.h"
#include "guest/confine/remount.h"
#include "policy/plan/live_scan.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    /* Closing an inotify descriptor takes longer than a short run, so at first we only look. */
    EARLY_LOOKS = 2000, /* at files */
    EARLY_PAUSE_MS = 1,
    UNWATCHED_PAUSE_MS = 10, /* the user has no inotify watches left */
    WATCHED_PAUSE_MS = 1000, /* for changes from another machine */
    ANSWER_MS = 20000,
    SANDBOX_GONE_MS = 1000,
};

struct watcher {
    struct guarded *guarded;
    int mounts_fd;
    int owner;
    int events; /* or -1 */
    bool is_complete;
    size_t looks;
    uint64_t next_merge;
    struct arena arena;
    struct strings names; /* on the way to any guarded file; sorted */
    bool reviews;
};

static bool restore_guards(struct guarded *guarded, int mounts_fd, struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    struct guarded_changes changes;
    if (!guarded_look(&scratch, guarded, &changes, error))
        return error_wrap(error, "the sandbox was stopped");
    const char *path = changes.lost ? changes.lost : changes.moved;
    if (mounts_fd < 0 ? !changes.lost : !path || remount_guards(guarded, mounts_fd, error))
        return true;
    if (mounts_fd < 0)
        error_set(error, "%s cannot do that; run the command again, or use --backend native",
                  guarded->plan->target.backend);
    return error_wrap(error,
                      "the sandbox was stopped, since %s was replaced or moved from outside and "
                      "has to be guarded again",
                      path);
}

/* No runtime mounts a link by itself. */
static bool add_links(const struct guarded *guarded, int mounts_fd, struct error *error)
{
    EACH (file, &guarded->files)
        if (file->mount->link)
            return remount_guards(guarded, mounts_fd, error) ||
                   error_wrap(error, "cannot give git a private copy of %s", file->mount->path);
    return true;
}

static bool restore(struct watcher *watcher, struct error *error)
{
    watcher->looks += watcher->guarded->files.count + 1;
    return restore_guards(watcher->guarded, watcher->mounts_fd, error);
}

/* A failure is left for the review to report. */
static void merge_git_copies(struct watcher *watcher)
{
    struct error ignored;
    plan_merge_git_copies(watcher->guarded->plan, false, &ignored);
    watcher->next_merge = clock_ms() + WATCHED_PAUSE_MS / 2;
}

/* Watches each folder on the way to `path`, but for those on the way to `earlier`. */
static void watch_way(struct watcher *watcher, const char *view, const char *path,
                      const char *earlier)
{
    struct arena *arena = &watcher->arena;
    for (const char *step = path; *step; step += *step == '/') {
        size_t known = (size_t)(step - path);
        size_t length = strcspn(step, "/");
        strings_add(arena, &watcher->names, arena_copy_bytes(arena, step, length));
        step += length;
        if (earlier && strncmp(path, earlier, known) == 0)
            continue;
        const char *folder = path_join(arena, view, arena_copy_bytes(arena, path, known));
        if (inotify_add_watch(watcher->events, folder, IN_CREATE | IN_MOVE | IN_ONLYDIR) < 0)
            watcher->is_complete &= errno == ENOENT || errno == ENOTDIR;
    }
}

static void watch_all(struct watcher *watcher)
{
    arena_free(&watcher->arena);
    watcher->names = (struct strings){0};
    watcher->is_complete = true;
    const struct guarded_file *last = NULL;
    EACH (file, &watcher->guarded->files) {
        const char *view = watcher->guarded->views.items[file->view].name;
        watch_way(watcher, view, file->path, last && last->view == file->view ? last->path : NULL);
        if (file->planned)
            watch_way(watcher, view, file->planned, NULL);
        last = file;
    }
    strings_sort(&watcher->names);
}

/* Whether any of the waiting events may concern a guard. */
static bool read_events(const struct watcher *watcher)
{
    _Alignas(struct inotify_event) char bytes[16 * 1024];
    ssize_t length = read(watcher->events, bytes, sizeof bytes);
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const struct inotify_event *)(bytes + at);
        if (!event->len || strings_search(&watcher->names, event->name))
            return true;
        at += (ssize_t)(sizeof *event + event->len);
    }
    return false;
}

/* The second look finds what changed before the watches were in place. */
static bool restore_and_watch(struct watcher *watcher, struct error *error)
{
    if (!restore(watcher, error))
        return false;
    watch_all(watcher);
    watcher->next_merge = 0;
    return restore(watcher, error);
}

/* The sandbox is ending too, and may write a little longer. */
static void review_for_owner(struct watcher *watcher)
{
    struct live_scan *scanner = live_scan_new(&watcher->arena, watcher->guarded->plan);
    live_scan_review(scanner);
    poll(NULL, 0, SANDBOX_GONE_MS);
    live_scan_review(scanner);
}

/* A request is one byte. The answer is an empty text, or says why the sandbox must stop. */
static bool serve_owner(struct watcher *watcher, struct error *error)
{
    char request;
    if (recv(watcher->owner, &request, 1, 0) != 1) {
        fd_close(&watcher->mounts_fd);
        if (watcher->reviews)
            review_for_owner(watcher);
        _exit(0);
    }
    bool holds = restore(watcher, error);
    merge_git_copies(watcher);
    if (holds)
        send(watcher->owner, "", 1, MSG_NOSIGNAL);
    return holds;
}

static bool take_turn(struct watcher *watcher, struct error *error)
{
    bool is_early = watcher->looks < EARLY_LOOKS;
    if (!is_early && watcher->events < 0 &&
        (watcher->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) >= 0)
        return restore_and_watch(watcher, error);
    struct pollfd sources[] = {{.fd = watcher->owner, .events = POLLIN},
                               {.fd = watcher->events, .events = POLLIN}};
    int pause = is_early               ? EARLY_PAUSE_MS
                : watcher->is_complete ? WATCHED_PAUSE_MS
                                       : UNWATCHED_PAUSE_MS;
    poll(sources, COUNT_OF(sources), pause);
    if (sources[0].revents && !serve_owner(watcher, error))
        return false;
    if (sources[1].revents && read_events(watcher))
        return restore_and_watch(watcher, error);
    return (watcher->is_complete && (sources[0].revents || sources[1].revents)) ||
           restore(watcher, error);
}

static int compare_numbers(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Whoever waits for the end of one of the owner's descriptors must not wait for us. */
static void close_other_descriptors(struct watcher *watcher)
{
    AUTO_ARENA struct arena scratch = {0};
    VECTOR(int) kept = {0};
    PUSH(&scratch, &kept, watcher->owner);
    PUSH(&scratch, &kept, watcher->mounts_fd);
    EACH (view, &watcher->guarded->views)
        PUSH(&scratch, &kept, view->fd);
    EACH (file, &watcher->guarded->files)
        PUSH(&scratch, &kept, file->fd);
    qsort(kept.items, kept.count, sizeof *kept.items, compare_numbers);
    int next = 0;
    EACH (fd, &kept)
        for (; next <= *fd; next++)
            if (next < *fd)
                close(next);
    process_close_from(next);
    for (int fd = 0; fd < 3; fd++)
        (void)!open("/dev/null", O_RDWR);
}

static _Noreturn void become_monitor(struct watcher *watcher)
{
    struct error error;
    pid_t owner = getppid();
    setsid();
    (void)!chdir("/");
    process_reset_signals();
    event_listen(NULL, NULL);
    close_other_descriptors(watcher);
    process_set_title("qodersbx-monitor");
    watcher->next_merge = clock_ms() + WATCHED_PAUSE_MS / 2;
    while (take_turn(watcher, &error))
        if (clock_ms() >= watcher->next_merge)
            merge_git_copies(watcher);
    /* The owner ends the sandbox, and may be suspended. */
    send(watcher->owner, error.text, strlen(error.text) + 1, MSG_NOSIGNAL);
    if (getppid() == owner)
        kill(owner, SIGCONT);
    /* Were we to end with a request unread, the text would be lost to a reset. */
    for (char request; recv(watcher->owner, &request, 1, 0) == 1;)
        continue;
    _exit(STATUS_FAILED);
}

static void fail(struct monitor *monitor, const char *reason)
{
    monitor->has_failed = !monitor->peer->lost;
    peer_lose(monitor->peer, "%s", reason);
    loop_watch(monitor->peer->loop, &monitor->link, 0);
}

static void on_answer(void *context, UNUSED unsigned events)
{
    struct monitor *monitor = context;
    struct error said = {0};
    ssize_t length = recv(monitor->link.fd, said.text, sizeof said.text - 1, MSG_DONTWAIT);
    if (length > 1)
        fail(monitor, said.text);
    else if (length < 1)
        fail(monitor, "the sandbox was stopped: the process that keeps its guards has failed");
}

static void fork_monitor(void *context)
{
    struct monitor *monitor = context;
    int ends[2] = {-1, -1};
    monitor->process =
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (monitor->process == 0)
        become_monitor(&(struct watcher){.guarded = &monitor->guarded,
                                         .mounts_fd = monitor->mounts_fd,
                                         .owner = ends[1],
                                         .events = -1,
                                         .reviews = monitor->reviews});
    monitor->link.fd = ends[0];
    if (monitor->process < 0)
        fail(monitor, "the sandbox was stopped: the process that keeps its guards cannot start");
    else
        loop_watch(monitor->peer->loop, &monitor->link, LOOP_READ);
    fd_close(&ends[1]);
    fd_close(&monitor->mounts_fd);
    guarded_free(&monitor->guarded);
}

void monitor_start(struct monitor *monitor, struct peer *peer, int mounts_fd)
{
    struct error error;
    monitor->peer = peer;
    monitor->mounts_fd = mounts_fd;
    monitor->link = (struct watch){.fd = -1, .ready = on_answer, .context = monitor};
    /* At the end of the loop's next turn, so that the fork does not hold up the command. */
    monitor->start = (struct timer){.expired = fork_monitor, .context = monitor};
    if (restore_guards(&monitor->guarded, mounts_fd, &error) &&
        add_links(&monitor->guarded, mounts_fd, &error))
        loop_start_timer(peer->loop, &monitor->start, 0);
    else
        fail(monitor, error.text);
}

void monitor_restart(struct monitor *monitor, struct guarded *later, int mounts_fd)
{
    struct peer *peer = monitor->peer;
    monitor_stop(monitor);
    *monitor = (struct monitor){.guarded = *later, .reviews = monitor->reviews};
    monitor_start(monitor, peer, mounts_fd);
}

void monitor_catch_up(struct monitor *monitor)
{
    if (monitor->peer->lost || !monitor->process)
        return;
    send(monitor->link.fd, "?", 1, MSG_NOSIGNAL);
    poll(&(struct pollfd){.fd = monitor->link.fd, .events = POLLIN}, 1, ANSWER_MS);
    on_answer(monitor, LOOP_READ);
}

void monitor_stand_in_for_review(struct monitor *monitor)
{
    monitor->reviews = true;
}

void monitor_dismiss(const struct monitor *monitor)
{
    if (monitor->process > 0)
        kill(monitor->process, SIGKILL);
}

void monitor_stop(struct monitor *monitor)
{
    guarded_free(&monitor->guarded);
    if (!monitor->peer)
        return;
    loop_stop_timer(monitor->peer->loop, &monitor->start);
    fd_close(&monitor->mounts_fd);
    monitor_dismiss(monitor);
    if (monitor->process > 0)
        waitpid(monitor->process, NULL, 0);
    loop_watch(monitor->peer->loop, &monitor->link, 0);
    fd_close(&monitor->link.fd);
}
