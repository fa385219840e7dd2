#include "runtimes/container/remover.h"

#include "base/process.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { OWNER_DESCRIPTOR = REMOVER_FIRST_DESCRIPTOR - 1 };

static bool detach(int owner, const int *descriptors, size_t count)
{
    int kept[REMOVER_FIRST_DESCRIPTOR + REMOVER_MAX_DESCRIPTORS] = {-1, -1, -1, owner};
    for (size_t i = 0; i < count; i++)
        kept[REMOVER_FIRST_DESCRIPTOR + i] = descriptors[i];
    if (setsid() < 0 || chdir("/") < 0 ||
        !process_keep_descriptors(kept, REMOVER_FIRST_DESCRIPTOR + count))
        return false;
    process_reset_signals();
    signal(SIGPIPE, SIG_IGN);
    process_set_title("sandbox-watcher");
    return true;
}

int remover_start(void (*run)(void *context), void *context, const int *descriptors, size_t count,
                  struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_errno(error, "cannot start the container's watcher");
        return -1;
    }
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t middle = fork();
    if (middle == 0) {
        pid_t remover = detach(theirs, descriptors, count) ? fork() : -1;
        if (remover == 0)
            run(context);
        _exit(remover < 0 ? errno : 0);
    }
    int status = 0;
    while (middle > 0 && waitpid(middle, &status, 0) < 0 && errno == EINTR)
        continue;
    if (middle > 0 && status == 0)
        return fd_take(&ours);
    error_write(error, middle < 0 ? errno : WEXITSTATUS(status),
                "cannot start the container's watcher");
    return -1;
}

void remover_tell(int remover, char state)
{
    send(remover, &state, 1, MSG_NOSIGNAL);
}

char remover_await_owner(void)
{
    char state = 0;
    for (ssize_t got; (got = read(OWNER_DESCRIPTOR, &state, 1)) > 0 || (got < 0 && errno == EINTR);)
        continue;
    return state;
}
