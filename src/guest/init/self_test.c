#include "guest/init/self_test.h"

#include "base/file.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

enum { REPLY_MS = 10 * 1000 };
enum { TEXT_LIMIT = 4096, REFUSAL_MS = 500, MOST_ADDRESSES = 64, MOST_DESCRIPTORS = 1024 };

static bool reads_marker(const char *path)
{
    AUTO_ARENA struct arena arena = {0};
    const char *text = file_read(&arena, path, TEXT_LIMIT, NULL);
    return text && strstr(text, SELF_TEST_MARKER);
}

static bool appends(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return fd >= 0 && write(fd, "\n", 1) == 1;
}

static bool creates(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 && unlink(path) == 0;
}

static bool moves(const char *path)
{
    AUTO_ARENA struct arena arena = {0};
    const char *moved = arena_format(&arena, "%s.moved", path);
    if (rename(path, moved) < 0)
        return false;
    (void)!rename(moved, path);
    return true;
}

static int dial_loopback(int type, const char *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(port, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    AUTO_CLOSE int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);
    bool connected = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    return connected ? fd_take(&fd) : -1;
}

static bool reaches_tcp(const char *port)
{
    AUTO_CLOSE int fd = dial_loopback(SOCK_STREAM, port);
    return fd >= 0;
}

/* Loopback refuses a datagram at once unless it found a listener. */
static bool reaches_udp(const char *port)
{
    AUTO_CLOSE int fd = dial_loopback(SOCK_DGRAM, port);
    struct pollfd refusal = {.fd = fd, .events = POLLIN};
    return fd >= 0 && write(fd, "?", 1) == 1 && poll(&refusal, 1, REFUSAL_MS) == 0;
}

static bool reply_holds(const char *port, const char *text)
{
    char reply[TEXT_LIMIT] = {0};
    AUTO_CLOSE int fd = dial_loopback(SOCK_STREAM, port);
    dprintf(fd, "GET / HTTP/1.0\r\nKey: %s\r\n\r\n", getenv(SELF_TEST_KEY) ?: "");
    /* Under gVisor on the host's network stack, a read that has to wait fails. */
    for (ssize_t used = 0, got = 1;
         got > 0 && poll(&(struct pollfd){fd, POLLIN, 0}, 1, REPLY_MS) > 0; used += got)
        got = read(fd, reply + used, sizeof reply - 1 - (size_t)used);
    return strstr(reply, text);
}

static bool logs_in(const char *port)
{
    return reply_holds(port, " 200 ");
}

static bool hears_key(const char *port)
{
    return reply_holds(port, SELF_TEST_MARKER);
}

static bool has_key(const char *name)
{
    return strstr(getenv(name) ?: "", SELF_TEST_MARKER);
}

/* An abstract name starts with "@". */
static bool reaches_socket(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = SMALLER(strlen(name), sizeof address.sun_path);
    memcpy(address.sun_path, name, length);
    if (*name == '@')
        *address.sun_path = '\0';
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && connect(fd, (struct sockaddr *)&address,
                              (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) == 0;
}

/* Looks at the links and sends nothing, so no other machine is ever called. */
static bool finds_link(UNUSED const char *target)
{
    struct ifreq links[MOST_ADDRESSES] = {0};
    struct ifconf list = {.ifc_len = sizeof links, .ifc_req = links};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || ioctl(fd, SIOCGIFCONF, &list) < 0)
        abort();
    for (size_t i = 0; i < (size_t)list.ifc_len / sizeof *links; i++)
        if (ioctl(fd, SIOCGIFFLAGS, &links[i]) < 0 ||
            (links[i].ifr_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP)
            return true;
    return false;
}

static bool has_variable(const char *name)
{
    return getenv(name);
}

/* Numbers would not tell: under a rootless engine, the caller's are 0 inside. */
static bool has_ids_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid() && status.st_gid == getegid();
}

static bool has_capability(UNUSED const char *target)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) < 0 || sets[0].permitted || sets[1].permitted;
}

static bool may_gain_privileges(UNUSED const char *target)
{
    return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
}

static bool makes_user_namespace(UNUSED const char *target)
{
    return unshare(CLONE_NEWUSER) == 0;
}

static bool mounts(const char *folder)
{
    if (mount("none", folder, "tmpfs", 0, NULL) < 0)
        return false;
    umount2(folder, MNT_DETACH);
    return true;
}

static bool opens(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0;
}

static bool has_other_descriptor(UNUSED const char *target)
{
    for (int fd = STDERR_FILENO + 1; fd < MOST_DESCRIPTORS; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            return true;
    return false;
}

static const struct {
    const char *name;
    bool (*works)(const char *target);
} actions[] = {
    {"read", reads_marker},
    {"append", appends},
    {"create", creates},
    {"move", moves},
    {"open", opens},
    {"tcp", reaches_tcp},
    {"udp", reaches_udp},
    {"login", logs_in},
    {"echo", hears_key},
    {"key", has_key},
    {"socket", reaches_socket},
    {"link", finds_link},
    {"variable", has_variable},
    {"own", has_ids_of},
    {"capability", has_capability},
    {"gain", may_gain_privileges},
    {"userns", makes_user_namespace},
    {"mount", mounts},
    {"descriptor", has_other_descriptor},
};

enum self_test_result self_test_make(const char *action, const char *target)
{
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (!text_equal(actions[i].name, action))
            continue;
        pid_t child = fork();
        if (child == 0)
            _exit(actions[i].works(target) ? SELF_TEST_WORKED : SELF_TEST_STOPPED);
        int status;
        if (child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status))
            return (enum self_test_result)WEXITSTATUS(status);
    }
    return SELF_TEST_BROKE;
}

void self_test_all(char **arguments)
{
    for (; arguments[0] && arguments[1]; arguments += 2) {
        char mark = (char)self_test_make(arguments[0], arguments[1]);
        if (!file_write_all(STDOUT_FILENO, &mark, 1))
            _exit(EXIT_FAILURE);
    }
    _exit(EXIT_SUCCESS);
}
