/* One end of a transfer, for any image. It first sends what its standard input holds.
 *
 *   transfer connect|listen PORT read          prints how many '~' came, and "end" or "reset"
 *   transfer connect|listen PORT end|reset N   sends N of them, and finishes in that way
 */
#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60, SMALL_BUFFER = 32 * 1024, DAWDLE_MS = 100 };

static char bytes[SMALL_BUFFER];

/* Under some versions of gVisor, a blocking call on a socket does not wait. */
static int await(int fd, short events)
{
    poll(&(struct pollfd){.fd = fd, .events = events}, 1, -1);
    return fd;
}

static int open_connection(const char *way, const char *port)
{
    struct sockaddr_in place = {.sin_family = AF_INET,
                                .sin_port = htons(strtol(port, NULL, 10)),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){SMALL_BUFFER}, sizeof(int));
    if (!strcmp(way, "connect"))
        return connect(fd, (struct sockaddr *)&place, sizeof place) < 0 ? -1 : fd;
    if (bind(fd, (struct sockaddr *)&place, sizeof place) < 0 || listen(fd, 1) < 0)
        return -1;
    dprintf(STDOUT_FILENO, "listening\n");
    return accept(await(fd, POLLIN), NULL, NULL);
}

/* It starts late, so that the relays hold data when the finish reaches them. */
static void read_all(int fd)
{
    poll(NULL, 0, DAWDLE_MS);
    long count = 0;
    ssize_t got;
    while ((got = read(await(fd, POLLIN), bytes, sizeof bytes)) > 0 || (got && errno == EAGAIN))
        for (ssize_t i = 0; i < got; i++)
            count += bytes[i] == '~';
    printf("%ld %s\n", count, !got ? "end" : errno == ECONNRESET ? "reset" : strerror(errno));
}

static void send_all(int fd, long left)
{
    memset(bytes, '~', sizeof bytes);
    while (left > 0) {
        ssize_t sent = write(await(fd, POLLOUT), bytes, left < SMALL_BUFFER ? left : SMALL_BUFFER);
        left -= sent > 0 ? sent : 0;
    }
}

/* The peer says when it has everything, since gVisor cannot tell what is still unsent. */
static void await_receipt(int fd)
{
    char byte = 0;
    while (read(await(fd, POLLIN), &byte, 1) != 0 && byte != '!')
        continue;
}

int main(int count, char **words)
{
    alarm(PATIENCE_SECONDS);
    int fd = count < 4 ? -1 : open_connection(words[1], words[2]);
    ssize_t length = read(STDIN_FILENO, bytes, sizeof bytes);
    if (fd < 0 || length < 0 || write(fd, bytes, length) != length) {
        perror("transfer");
        return 1;
    }
    if (count == 4) {
        read_all(fd);
        return 0;
    }
    send_all(fd, strtol(words[4], NULL, 10));
    await_receipt(fd);
    if (!strcmp(words[3], "reset")) {
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
        (void)!connect(fd, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
    }
    return 0;
}
