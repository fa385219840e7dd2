#include "guest/init/hook_client.h"

#include "base/file.h"
#include "protocol/setup.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { MAX_BYTES = 256 << 20 };

int hook_client_run(void)
{
    static const char failure[] = "qodersbx: the hook cannot reach the host\n";
    struct sockaddr_un address = {AF_UNIX, SETUP_HOOK_SOCKET};
    AUTO_BUFFER struct buffer request = {0};
    AUTO_BUFFER struct buffer answer = {0};
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    signal(SIGPIPE, SIG_IGN);
    if (fd < 0 || !file_read_fd(STDIN_FILENO, MAX_BYTES, &request) ||
        connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        !file_write_all(fd, request.bytes, request.length) || shutdown(fd, SHUT_WR) < 0 ||
        !file_read_fd(fd, MAX_BYTES, &answer) || !answer.length) {
        file_write_all(STDERR_FILENO, failure, sizeof failure - 1);
        return SETUP_HOOK_BLOCKS;
    }
    int status = (unsigned char)answer.bytes[0];
    file_write_all(status ? STDERR_FILENO : STDOUT_FILENO, answer.bytes + 1, answer.length - 1);
    return status;
}

static bool copy_all(int from, int to)
{
    static char piece[65536];
    ssize_t got;
    while ((got = read(from, piece, sizeof piece)) > 0 && file_write_all(to, piece, (size_t)got))
        continue;
    return !got;
}

int hook_client_relay(const char *server)
{
    static const char failure[] = "qodersbx: cannot reach the MCP server's gateway\n";
    struct sockaddr_un address = {AF_UNIX, SETUP_SERVER_SOCKET};
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    pid_t sender = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                           dprintf(fd, "%s\n", server) > 0
                       ? fork()
                       : -1;
    if (sender < 0) {
        file_write_all(STDERR_FILENO, failure, sizeof failure - 1);
        return 1;
    }
    if (!sender) {
        prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
        close(STDOUT_FILENO);
        copy_all(STDIN_FILENO, fd);
        _exit(shutdown(fd, SHUT_WR) < 0);
    }
    return !copy_all(fd, STDOUT_FILENO);
}
