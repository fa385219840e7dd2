#include "base/packet.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

union packet_control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(PACKET_DESCRIPTORS * sizeof(int))];
};

bool packet_make_pair(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
}

bool packet_send(int socket, const void *bytes, size_t length, const int fds[PACKET_DESCRIPTORS])
{
    size_t count = 0;
    while (fds && count < PACKET_DESCRIPTORS && fds[count] >= 0)
        count++;
    union packet_control control = {.bytes = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, length}, .msg_iovlen = 1};
    if (count) {
        control.header.cmsg_len = CMSG_LEN(count * sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), fds, count * sizeof(int));
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(count * sizeof(int));
    }
    return sendmsg(socket, &message, MSG_NOSIGNAL) >= 0;
}

ssize_t packet_receive(int socket, void *bytes, size_t size, int fds[PACKET_DESCRIPTORS], int flags)
{
    union packet_control control;
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    memset(fds, -1, PACKET_DESCRIPTORS * sizeof *fds);
    ssize_t got = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = got > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (header)
        memcpy(fds, control.bytes + CMSG_LEN(0), header->cmsg_len - CMSG_LEN(0));
    return got;
}

static ino_t pid_namespace_of(pid_t process)
{
    char path[48];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/ns/pid", process);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

bool packet_is_from_owner(int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == geteuid() && pid_namespace_of(peer.pid) == pid_namespace_of(getpid());
}
