#include "runtimes/child/child.h"

#include "base/file.h"
#include "protocol/frame.h"
#include "runtimes/child/cgroup.h"
#include "runtimes/container/counters.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>

enum { INIT_WITHIN_MS = 20000, INIT_ENDS_MS = 1000, MESSAGE_LIMIT = 4096 };

struct child {
    pid_t process;
    pid_t init; /* as we see it; 0 until it has answered, -1 if it failed */
    int groups; /* the lifeline of its control groups, or -1 */
    struct counters counters;
};

/* Since 5.14 the kernel counts processes for each user namespace. It never holds root to it. */
static bool counts_processes(void)
{
    struct utsname system;
    return geteuid() != 0 && uname(&system) == 0 && strverscmp(system.release, "5.14") >= 0;
}

unsigned child_enforces(struct arena *arena, const struct settings *settings, bool has_own_users)
{
    bool by_rlimit = settings->limits.pids && has_own_users && counts_processes();
    return cgroup_enforceable(arena, &settings->limits) | (by_rlimit ? ENFORCES_PIDS : 0);
}

void child_adopt(struct instance *instance, int link, pid_t child)
{
    struct child *state = arena_alloc(instance->arena, sizeof *state);
    *state = (struct child){.process = child, .groups = -1};
    instance->state = state;
    instance->link = (struct link){.input = link, .output = link, .passes_descriptors = true};
}

bool child_start_program(struct instance *instance, const struct process_options *options,
                         struct error *error)
{
    int link[2] = {-1, -1};
    int errors[2] = {-1, -1};
    pid_t child = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) < 0 ||
        pipe2(errors, O_CLOEXEC) < 0) {
        error_errno(error, "cannot create the channel");
    } else {
        struct process_options whole = *options;
        int *descriptors =
            arena_alloc(instance->arena, (3 + options->descriptor_count) * sizeof(int));
        descriptors[STDIN_FILENO] = descriptors[STDOUT_FILENO] = link[1];
        descriptors[STDERR_FILENO] = errors[1];
        for (size_t i = 0; i < options->descriptor_count; i++)
            descriptors[3 + i] = options->descriptors[i];
        whole.descriptors = descriptors;
        whole.descriptor_count += 3;
        child = process_start(&whole, error);
    }
    fd_close(&link[1]);
    fd_close(&errors[1]);
    instance->errors_fd = errors[0];
    child_adopt(instance, link[0], child);
    if (child < 0)
        child_abandon(instance);
    return child >= 0;
}

/* The kernel stamps the answer with its sender's id, translated for our PID namespace. */
static pid_t sender_of_answer(int link)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(struct ucred))];
    } control;
    char first;
    struct msghdr message = {.msg_iov = &(struct iovec){&first, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    struct ucred sender = {0};
    if (poll(&(struct pollfd){.fd = link, .events = POLLIN}, 1, INIT_WITHIN_MS) == 1 &&
        recvmsg(link, &message, MSG_PEEK) == 1 && message.msg_controllen >= CMSG_LEN(sizeof sender))
        memcpy(&sender, control.bytes + CMSG_LEN(0), sizeof sender);
    /* An init that says why it failed is gone; the session will read its words. */
    return sender.pid > 0 && first != MESSAGE_PING ? -1 : sender.pid;
}

bool child_await_init(struct instance *instance)
{
    struct child *child = instance->state;
    int link = instance->link.input;
    char ping[FRAME_HEADER_SIZE];
    frame_write_header(&(struct frame){.type = MESSAGE_PING}, ping);
    if (!child->init && setsockopt(link, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0) {
        file_write_all(link, ping, sizeof ping);
        child->init = sender_of_answer(link);
        setsockopt(link, SOL_SOCKET, SO_PASSCRED, &(int){0}, sizeof(int));
    }
    return child->init != 0;
}

void child_is_init(struct instance *instance)
{
    struct child *child = instance->state;
    struct stat ours;
    struct stat its;
    if (!runtime_limits_asked(&instance->plan->settings->limits) &&
        stat("/proc/self/ns/mnt", &ours) == 0 &&
        stat(arena_format(instance->arena, "/proc/%d/ns/mnt", child->process), &its) == 0 &&
        its.st_ino != ours.st_ino)
        child->init = child->process;
}

static void list_writable(struct instance *instance)
{
    struct strings *writable = &instance->setup.writable;
    strings_add(instance->arena, writable, "/dev");
    strings_add(instance->arena, writable, "/proc");
    EACH (mount, &instance->plan->mounts)
        if (mount->access == ACCESS_READ_WRITE && mount->kind != MOUNT_LINK)
            strings_add(instance->arena, writable, mount->path);
}

bool child_finish(struct instance *instance, struct error *error)
{
    struct child *child = instance->state;
    const struct limits *limits = &instance->plan->settings->limits;
    unsigned wanted = runtime_limits_asked(limits);
    list_writable(instance);
    if (wanted & ENFORCES_PIDS && !(cgroup_enforceable(instance->arena, limits) & ENFORCES_PIDS)) {
        instance->setup.process_limit = limits->pids + 1; /* init is one more */
        wanted &= ~(unsigned)ENFORCES_PIDS;
    }
    if (!child_await_init(instance) || child->init < 0) {
        /* No command may start without its limits. The session will say what went wrong. */
        shutdown(instance->link.output, SHUT_WR);
        return true;
    }
    /* It has its namespace by now, and until the setup it lets us look. */
    instance->mounts_fd =
        open(arena_format(instance->arena, "/proc/%d/ns/mnt", child->init), O_RDONLY | O_CLOEXEC);
    if (!wanted)
        return true;
    child->groups =
        cgroup_confine(instance->arena, instance->name, child->init, limits, wanted, error);
    counters_note_groups(instance->arena, &child->counters, child->init);
    if (child->groups >= 0)
        return true;
    child_abandon(instance);
    return false;
}

void child_finish_relayed(struct instance *instance)
{
    instance->link.passes_descriptors = false;
    list_writable(instance);
}

const char *child_abandon_with_words(struct instance *instance)
{
    AUTO_CLOSE int errors = fd_take(&instance->errors_fd);
    AUTO_BUFFER struct buffer said = {0};
    child_abandon(instance);
    fcntl(errors, F_SETFL, O_NONBLOCK);
    file_read_fd(errors, MESSAGE_LIMIT, &said);
    return text_trim(instance->arena, buffer_text(&said));
}

pid_t child_init_id(const struct instance *instance)
{
    return ((const struct child *)instance->state)->init;
}

void child_abandon(struct instance *instance)
{
    fd_close(&instance->link.input);
    fd_close(&instance->errors_fd);
    fd_close(&instance->mounts_fd);
    child_stop(instance);
}

/* Init ends with its link. A program between us must live to reap it, or that falls to one of our
 * ancestors, which may never do it. */
void child_stop(struct instance *instance)
{
    struct child *child = instance->state;
    if (child->process > 0)
        process_wait(child->process, instance->is_empty ? INIT_ENDS_MS : 0);
    fd_close(&child->groups);
}

unsigned child_limits_hit(struct instance *instance)
{
    struct child *child = instance->state;
    /* Otherwise the counts would be those of the caller's own groups. */
    unsigned own = runtime_limits_asked(&instance->plan->settings->limits);
    if (instance->setup.process_limit)
        own &= ~(unsigned)ENFORCES_PIDS;
    return child->groups >= 0 ? counters_grown(&child->counters) & own : 0;
}
