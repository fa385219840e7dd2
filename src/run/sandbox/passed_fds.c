#include "run/sandbox/passed_fds.h"

#include "base/units.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* -1 if it is no socket. */
static int socket_option(int fd, int name)
{
    int value = -1;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

enum descriptor_use passed_fds_use(int fd)
{
    if (socket_option(fd, SO_TYPE) >= 0)
        return USE_SOCKET;
    return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? USE_READ : USE_WRITE;
}

static const char *find_fault(int fd)
{
    struct stat status;
    /* All of our own are close-on-exec, and nothing that we inherited is. */
    if (fcntl(fd, F_GETFD) != 0 || fstat(fd, &status) < 0)
        return "is not open; open it for qodersbx, as in 3<file";
    int flags = fcntl(fd, F_GETFL);
    if (S_ISDIR(status.st_mode) || flags & O_PATH)
        return "is a folder or a path, not a stream; use --read-path or --allow-path";
    if (S_ISSOCK(status.st_mode) &&
        (socket_option(fd, SO_TYPE) != SOCK_STREAM || socket_option(fd, SO_ACCEPTCONN)))
        return "is a socket, but no connected stream; for a server, use --publish";
    bool has_input = S_ISFIFO(status.st_mode) ||
                     (S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) < status.st_size);
    if ((flags & O_ACCMODE) == O_RDWR && has_input)
        return "is open for both reading and writing, and a pipe goes one way; open it for one";
    return NULL;
}

static bool is_given(const struct spawn_passed *passed, uint64_t fd)
{
    for (size_t i = 0; i < passed->count; i++)
        if (passed->numbers[i] == fd)
            return true;
    return fd <= STDERR_FILENO;
}

bool passed_fds_list(const struct settings *settings, struct spawn_passed *passed,
                     struct error *error)
{
    EACH (item, &settings->pass_fds) {
        uint64_t fd = 0;
        units_read_count(item->value, &fd);
        if (is_given(passed, fd))
            continue;
        const char *fault = find_fault((int)fd);
        if (fault)
            return error_set(error, "%s: descriptor %s %s", item->origin, item->value, fault);
        if (passed->count == SPAWN_MAX_PASSED)
            return error_set(error, "%s: at most %d descriptors can be passed", item->origin,
                             SPAWN_MAX_PASSED);
        passed->numbers[passed->count++] = (uint32_t)fd;
    }
    return true;
}
