/* Both ends of the network benchmark, static so that it runs in any image. A client prints its
 * milliseconds. WAY is direct, tunnel or plain; the last two go through the sandbox's proxy.
 *
 *   serve FILE                  prints its port; a request for /N gets the first N bytes
 *   fetch WAY PORT SIZE COUNT   one connection after another
 *   crowd WAY PORT SIZE COUNT   all connections at once
 *   drain                       reads standard input */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

enum { PROXY_PORT = 8877, HEAD_MAX = 512, CROWD_MAX = 1000 };

static int served_file;
static char scratch[256 * 1024];

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static void read_head(int fd, char head[HEAD_MAX])
{
    ssize_t got = recv(fd, head, HEAD_MAX - 1, MSG_PEEK);
    head[got > 0 ? got : 0] = '\0';
    const char *end = strstr(head, "\r\n\r\n");
    if (!end || recv(fd, head, (size_t)(end + 4 - head), 0) < 0)
        errx(1, "no head: %s", head);
}

static void answer_clients(int listener)
{
    for (int fd; (fd = accept(listener, NULL, NULL)) >= 0; close(fd)) {
        char head[HEAD_MAX];
        read_head(fd, head);
        long size = atol(head + strlen("GET /"));
        dprintf(fd, "HTTP/1.1 200 OK\r\nContent-Length: %ld\r\n\r\n", size);
        for (off_t at = 0; at < size && sendfile(fd, served_file, &at, (size_t)(size - at)) > 0;)
            continue;
    }
    err(1, "accept");
}

static void serve(const char *path)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    served_file = open(path, O_RDONLY);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (served_file < 0 || listener < 0 || bind(listener, (struct sockaddr *)&address, size) < 0 ||
        listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) < 0)
        err(1, "serve");
    dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
    answer_clients(listener);
}

static void expect_ok(int fd)
{
    char head[HEAD_MAX];
    read_head(fd, head);
    if (!strstr(head, " 200 "))
        errx(1, "%s", head);
}

static int open_way(const char *way, int port)
{
    struct sockaddr_in address = loopback(strcmp(way, "direct") ? PROXY_PORT : port);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        err(1, "connect");
    if (!strcmp(way, "tunnel")) {
        dprintf(fd, "CONNECT 127.0.0.1:%d HTTP/1.1\r\n\r\n", port);
        expect_ok(fd);
    }
    return fd;
}

static void ask(int fd, const char *way, int port, long size)
{
    if (!strcmp(way, "plain"))
        dprintf(fd, "GET http://127.0.0.1:%d/%ld HTTP/1.1\r\n\r\n", port, size);
    else
        dprintf(fd, "GET /%ld HTTP/1.1\r\n\r\n", size);
}

static void take_answer(int fd, long size)
{
    expect_ok(fd);
    for (ssize_t got; size > 0; size -= got)
        if ((got = read(fd, scratch, sizeof scratch)) <= 0)
            errx(1, "%ld bytes are missing", size);
    close(fd);
}

static void fetch(const char *way, int port, long size, int count, int at_once)
{
    int fds[CROWD_MAX];
    for (int done = 0; done < count; done += at_once) {
        for (int i = 0; i < at_once; i++)
            fds[i] = open_way(way, port);
        for (int i = 0; i < at_once; i++)
            ask(fds[i], way, port, size);
        for (int i = 0; i < at_once; i++)
            take_answer(fds[i], size);
    }
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int count, char **words)
{
    double start = now_ms();
    if (count == 3 && !strcmp(words[1], "serve"))
        serve(words[2]);
    else if (count == 2 && !strcmp(words[1], "drain"))
        while (read(STDIN_FILENO, scratch, sizeof scratch) > 0)
            continue;
    else if (count == 6 && atoi(words[5]) <= CROWD_MAX)
        fetch(words[2], atoi(words[3]), atol(words[4]), atoi(words[5]),
              strcmp(words[1], "crowd") ? 1 : atoi(words[5]));
    else
        errx(2, "see the top of traffic.c");
    printf("%f\n", now_ms() - start);
    return 0;
}
