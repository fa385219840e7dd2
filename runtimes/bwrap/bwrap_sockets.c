#include "runtimes/bwrap/bwrap_sockets.h"

#include "base/process.h"
#include "guest/confine/interfaces.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

/* Shares our table of descriptors, and leaves the sockets under the numbers that it is given. */
static bool open_inside(int network, int users, const struct instance *instance)
{
    int sockets[ATTEMPTS_SOCKETS];
    /* EINVAL: it is ours already. */
    if ((setns(users, CLONE_NEWUSER) < 0 && errno != EINVAL) || setns(network, CLONE_NEWNET) < 0)
        return false;
    if (instance->plan->settings->network.mode == NETWORK_PROXIED)
        interfaces_open_low_ports();
    interfaces_add_local(&instance->setup.addresses);
    attempts_open(sockets);
    bool are_placed = true;
    for (size_t i = 0; i < ATTEMPTS_SOCKETS; i++) {
        are_placed &= dup3(sockets[i], instance->sockets[i].fd, O_CLOEXEC) >= 0;
        fd_close(&sockets[i]);
    }
    return are_placed;
}

void bwrap_sockets_open(struct instance *instance, pid_t init)
{
    AUTO_CLOSE int network =
        open(arena_format(instance->arena, "/proc/%d/ns/net", init), O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int users = ioctl(network, NS_GET_USERNS);
    if (users < 0)
        return;
    for (size_t i = 0; i < ATTEMPTS_SOCKETS; i++)
        instance->sockets[i] =
            (struct descriptor){.fd = fcntl(network, F_DUPFD_CLOEXEC, 0), .use = USE_SOCKET};
    int status = -1;
    pid_t child = process_clone(CLONE_FILES);
    if (child == 0)
        _exit(!open_inside(network, users, instance));
    if (child > 0)
        waitpid(child, &status, 0);
    instance->socket_count = status == 0 ? ATTEMPTS_SOCKETS : 0;
    for (size_t i = instance->socket_count; i < ATTEMPTS_SOCKETS; i++)
        fd_close(&instance->sockets[i].fd);
}
