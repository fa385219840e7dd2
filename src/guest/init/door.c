#include "guest/init/door.h"

#include "base/address.h"
#include "base/clock.h"
#include "base/packet.h"
#include "base/tcp.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>

enum { SILENCE_MS = 1500, POLICY_MS = 20000, INIT_MS = 60000, MOST_TARGETS = 8 };

static const struct sockaddr_un meeting = {AF_UNIX, PLAN_DOOR "/socket"};

/* The first pair that takes a connection, or NULL. */
static char **find_reachable(char **targets)
{
    struct pollfd tries[MOST_TARGETS];
    size_t count = 0;
    char **found = NULL;
    for (struct address address; count < MOST_TARGETS && targets[2 * count]; count++)
        tries[count] = (struct pollfd){
            .fd = address_parse(targets[2 * count], &address)
                      ? tcp_begin_connect(&address,
                                          (uint16_t)strtoul(targets[2 * count + 1], NULL, 10))
                      : -1,
            .events = POLLOUT};
    for (uint64_t end = clock_ms() + SILENCE_MS, now, left = count;
         left && !found && (now = clock_ms()) < end;) {
        poll(tries, count, (int)(end - now));
        left = 0;
        for (size_t i = 0; i < count; i++) {
            if (tries[i].revents && tcp_is_connected(tries[i].fd))
                found = targets + 2 * i;
            if (tries[i].revents)
                fd_close(&tries[i].fd);
            left += tries[i].fd >= 0;
        }
    }
    while (count)
        fd_close(&tries[--count].fd);
    return found;
}

/* A policy can take effect some seconds after the pod has started. */
static bool is_closed(char **targets)
{
    uint64_t end = clock_ms() + POLICY_MS;
    char **open;
    while ((open = find_reachable(targets)) && clock_ms() < end)
        poll(NULL, 0, SILENCE_MS);
    if (open)
        dprintf(STDERR_FILENO, "the pod can reach port %s of %s\n", open[1], open[0]);
    return !open;
}

int door_run_porter(char **closed)
{
    if (*closed && !is_closed(closed))
        return 1;
    AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    bool is_open = bind(listener, (const struct sockaddr *)&meeting, sizeof meeting) == 0 &&
                   listen(listener, 1) == 0 && mkfifo(DOOR_OPEN, 0600) == 0;
    AUTO_CLOSE int alive = is_open ? open(DOOR_OPEN, O_RDWR) : -1;
    AUTO_CLOSE int init = alive >= 0 && poll(&(struct pollfd){listener, POLLIN, 0}, 1, INIT_MS) > 0
                              ? accept(listener, NULL, NULL)
                              : -1;
    char byte = '\n';
    unlink(meeting.sun_path);
    if (init < 0 || write(STDOUT_FILENO, &byte, 1) != 1 ||
        !packet_send(init, &byte, 1, (int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})) {
        dprintf(STDERR_FILENO, "the sandbox's container has not come to the door\n");
        return 1;
    }
    return read(init, &byte, 1) != 0;
}

/* The socket stays open, and its end tells the porter of ours. */
bool door_take_streams(void)
{
    int fds[PACKET_DESCRIPTORS];
    int porter = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    char byte;
    bool has_all = porter >= 0 &&
                   connect(porter, (const struct sockaddr *)&meeting, sizeof meeting) == 0 &&
                   packet_receive(porter, &byte, 1, fds, 0) == 1;
    for (int i = 0; has_all && i < PACKET_DESCRIPTORS; i++)
        has_all = dup2(fds[i], i) == i && close(fds[i]) == 0;
    return has_all;
}
