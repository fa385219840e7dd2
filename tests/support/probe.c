/* Tries one thing that a shell cannot, and exits with 0 if it worked. Linked statically, so that it
 * runs in any image. Usage: probe ACTION [ARGUMENT...] */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/if_tun.h>
#include <linux/io_uring.h>
#include <linux/keyctl.h>
#include <linux/sched.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define UNUSED __attribute__((unused))

enum { PATIENCE_SECONDS = 30, STATUS_USAGE = 99, OPEN_TREE_CLONES = 1 };

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
        struct sockaddr_un local;
    };
    socklen_t length;
};

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

/* An IP address and a port, a path, or @ and an abstract name. */
static struct address address_of(char **words)
{
    struct address address = {0};
    if (inet_pton(AF_INET, words[0], &address.four.sin_addr) == 1) {
        address.four.sin_family = AF_INET;
        address.four.sin_port = htons(number(words[1]));
        address.length = sizeof(address.four);
    } else if (inet_pton(AF_INET6, words[0], &address.six.sin6_addr) == 1) {
        address.six.sin6_family = AF_INET6;
        address.six.sin6_port = htons(number(words[1]));
        address.length = sizeof(address.six);
    } else {
        address.local.sun_family = AF_UNIX;
        snprintf(address.local.sun_path, sizeof(address.local.sun_path), "%s", words[0]);
        address.length = offsetof(struct sockaddr_un, sun_path) + strlen(address.local.sun_path);
        if (words[0][0] == '@')
            address.local.sun_path[0] = '\0';
    }
    return address;
}

/* Under some versions of gVisor, a blocking read on a socket does not wait. */
static bool hear(int fd)
{
    char bytes[256];
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1) == 1 &&
           read(fd, bytes, sizeof(bytes)) > 0;
}

/* This and the next send a line, and wait for any answer. */
static bool try_stream(char **words)
{
    struct address address = address_of(words);
    int fd = socket(address.any.sa_family, SOCK_STREAM, 0);
    return connect(fd, &address.any, address.length) == 0 && write(fd, "probe\n", 6) == 6 &&
           hear(fd);
}

static bool send_datagram(int fd, const struct address *address)
{
    return setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &(int){1}, sizeof(int)) == 0 &&
           sendto(fd, "probe\n", 6, 0, &address->any, address->length) == 6;
}

static bool try_datagram(char **words)
{
    struct address address = address_of(words);
    int fd = socket(address.any.sa_family, SOCK_DGRAM, 0);
    return send_datagram(fd, &address) && hear(fd);
}

/* ADDRESS PORT DEVICE. It needs no route, and expects no answer. */
static bool try_send_by_device(char **words)
{
    struct address address = address_of(words);
    int fd = socket(address.any.sa_family, SOCK_DGRAM, 0);
    return setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, words[2], strlen(words[2])) == 0 &&
           send_datagram(fd, &address);
}

/* Returns once it listens; a child goes on answering. */
static bool try_serve(char **words)
{
    struct address address = address_of(words);
    int fd = socket(address.any.sa_family, SOCK_STREAM, 0);
    if (bind(fd, &address.any, address.length) < 0 || listen(fd, 8) < 0)
        return false;
    if (fork() != 0)
        return true;
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        close(stream);
    alarm(4 * PATIENCE_SECONDS);
    for (int client; (client = accept(fd, NULL, NULL)) >= 0; close(client)) {
        if (hear(client))
            send(client, "served\n", 7, MSG_NOSIGNAL);
    }
    return false;
}

static bool try_socket_pair(UNUSED char **words)
{
    int pair[2];
    char byte;
    return socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && write(pair[0], "x", 1) == 1 &&
           read(pair[1], &byte, 1) == 1;
}

/* Asks the kernel, where a shell's `test -w` may only look at the mode. */
static bool try_writable(char **words)
{
    return access(words[0], W_OK) == 0;
}

static bool try_unshare_user(UNUSED char **words)
{
    return unshare(CLONE_NEWUSER) == 0;
}

static bool child_succeeds(long pid)
{
    int status;
    if (pid == 0)
        _exit(EXIT_SUCCESS);
    return pid > 0 && waitpid((pid_t)pid, &status, 0) == pid && status == 0;
}

static bool try_clone_user(UNUSED char **words)
{
    return child_succeeds(syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0));
}

static bool try_clone3_user(UNUSED char **words)
{
    struct clone_args arguments = {.flags = CLONE_NEWUSER, .exit_signal = SIGCHLD};
    return child_succeeds(syscall(SYS_clone3, &arguments, sizeof(arguments)));
}

/* Through the 32-bit entry point, whose numbers a filter must know too. */
static bool try_unshare_user_32(UNUSED char **words)
{
    long result = -ENOSYS;
#ifdef __x86_64__
    enum { UNSHARE_ON_I386 = 310 };
    __asm__ volatile("int $0x80"
                     : "=a"(result)
                     : "a"(UNSHARE_ON_I386), "b"(CLONE_NEWUSER)
                     : "r8", "r9", "r10", "r11", "memory");
#endif
    errno = (int)-result;
    return result == 0;
}

static bool try_mount(char **words)
{
    return syscall(SYS_mount, "none", words[0], "tmpfs", 0, NULL) == 0;
}

static bool try_unmount(char **words)
{
    return syscall(SYS_umount2, words[0], 0) == 0;
}

static bool try_fsopen(UNUSED char **words)
{
    return syscall(SYS_fsopen, "tmpfs", 0) >= 0;
}

static bool try_open_tree(char **words)
{
    return syscall(SYS_open_tree, AT_FDCWD, words[0], OPEN_TREE_CLONES) >= 0;
}

static bool try_io_uring(UNUSED char **words)
{
    struct io_uring_params parameters = {0};
    return syscall(SYS_io_uring_setup, 1, &parameters) >= 0;
}

/* Works if any set, the bounding one included, holds a capability. */
static bool try_capabilities(UNUSED char **words)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {0}, none[2] = {0};
    bool held = syscall(SYS_capget, &header, sets) < 0 || memcmp(sets, none, sizeof(sets)) != 0;
    for (int capability = 0; capability < 64; capability++)
        held |= prctl(PR_CAPBSET_READ, capability, 0, 0, 0) == 1;
    return held;
}

static bool try_new_privileges(UNUSED char **words)
{
    return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
}

static bool try_set_uid(char **words)
{
    return setuid(number(words[0])) == 0;
}

/* Runs a command with a new session keyring that holds one key. */
static bool try_with_key(char **words)
{
    return syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) >= 0 &&
           syscall(SYS_add_key, "user", "probe", "key", 3, KEY_SPEC_SESSION_KEYRING) >= 0 &&
           alarm(0) > 0 && execvp(words[0], words) == 0;
}

static bool try_find_key(UNUSED char **words)
{
    return syscall(SYS_keyctl, KEYCTL_SEARCH, KEY_SPEC_SESSION_KEYRING, "user", "probe", 0) >= 0;
}

/* The kernel ignores the upper half of the request, which a careless filter does not. */
static bool try_push_input(UNUSED char **words)
{
    unsigned long request = TIOCSTI | (unsigned long)(1ULL << 32);
    return syscall(SYS_ioctl, STDIN_FILENO, TIOCSTI, "\n") == 0 ||
           syscall(SYS_ioctl, STDIN_FILENO, request, "\n") == 0;
}

static bool try_trace(char **words)
{
    return ptrace(PTRACE_ATTACH, number(words[0]), NULL, NULL) == 0;
}

/* As a debugger does. */
static bool try_trace_child(UNUSED char **words)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0 || raise(SIGUSR1) != 0);
    return waitpid(child, &status, 0) == child && WIFSTOPPED(status) &&
           ptrace(PTRACE_CONT, child, NULL, NULL) == 0 && child_succeeds(child);
}

static bool try_list_descriptors(UNUSED char **words)
{
    for (int fd = 0; fd < 1024; fd++) {
        if (fcntl(fd, F_GETFD) >= 0)
            printf("%d\n", fd);
    }
    return true;
}

/* Prints the window's size at the start, and again after SIGWINCH. */
static bool try_watch_size(UNUSED char **words)
{
    sigset_t resized;
    sigemptyset(&resized);
    sigaddset(&resized, SIGWINCH);
    sigprocmask(SIG_BLOCK, &resized, NULL);
    for (int round = 0; round < 2; round++) {
        struct winsize size;
        if ((round && sigwaitinfo(&resized, NULL) < 0) || ioctl(0, TIOCGWINSZ, &size) < 0)
            return false;
        dprintf(STDOUT_FILENO, "size %d %d\n", size.ws_row, size.ws_col);
    }
    return true;
}

/* Leaves the terminal as a full-screen program does that crashes. */
static bool try_crash_raw(UNUSED char **words)
{
    struct termios modes;
    if (tcgetattr(STDIN_FILENO, &modes) < 0)
        return false;
    cfmakeraw(&modes);
    return tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0 && raise(SIGKILL) == 0;
}

/* The signals that are ignored or blocked, which a program inherits. */
static bool try_list_muted_signals(UNUSED char **words)
{
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int signal = 1; signal <= SIGSYS; signal++) {
        struct sigaction action = {0};
        sigaction(signal, NULL, &action);
        if (action.sa_handler == SIG_IGN || sigismember(&blocked, signal))
            printf("%d\n", signal);
    }
    return true;
}

static void print_unless(int refusal, long result, const char *name, int number)
{
    if (result >= 0 || errno != refusal)
        printf("%s-%d\n", name, number);
}

/* Those that reach the kernel. Their arguments are invalid, so that it does nothing for them. */
static bool try_list_rare_calls(UNUSED char **words)
{
    enum { BAD_TYPE = -1, QUOTACTL_FD = 443, OPEN_TREE_ATTR = 467, LISTNS = 470, SMC = 256 };
    int ends[2];
    for (int family = AF_UNIX; family < 64; family++) {
        print_unless(EAFNOSUPPORT, socket(family, BAD_TYPE, 0), "socket", family);
        print_unless(EAFNOSUPPORT, socketpair(family, BAD_TYPE, 0, ends), "pair", family);
    }
    print_unless(EPROTONOSUPPORT, socket(AF_INET, BAD_TYPE, SMC), "protocol", SMC);
    print_unless(EPERM, syscall(QUOTACTL_FD, -1, 0, 0, NULL), "call", QUOTACTL_FD);
    print_unless(EPERM, syscall(OPEN_TREE_ATTR, -1, "", 0, NULL, 0), "call", OPEN_TREE_ATTR);
    print_unless(ENOSYS, syscall(LISTNS, NULL, NULL, 0, -1), "call", LISTNS);
    return true;
}

/* A call that only the real driver answers. */
static bool try_tunnel_device(char **words)
{
    unsigned features = 0;
    return ioctl(open(words[0], O_RDWR), TUNGETFEATURES, &features) == 0 && features & IFF_TUN;
}

static const struct action {
    const char *name;
    int fewest_words;
    bool (*attempt)(char **words);
} actions[] = {
    {"stream", 1, try_stream},
    {"datagram", 2, try_datagram},
    {"send-by-device", 3, try_send_by_device},
    {"serve", 1, try_serve},
    {"socket-pair", 0, try_socket_pair},
    {"writable", 1, try_writable},
    {"tunnel-device", 1, try_tunnel_device},
    {"unshare-user", 0, try_unshare_user},
    {"unshare-user-32", 0, try_unshare_user_32},
    {"clone-user", 0, try_clone_user},
    {"clone3-user", 0, try_clone3_user},
    {"mount", 1, try_mount},
    {"unmount", 1, try_unmount},
    {"fsopen", 0, try_fsopen},
    {"open-tree", 1, try_open_tree},
    {"io-uring", 0, try_io_uring},
    {"capabilities", 0, try_capabilities},
    {"new-privileges", 0, try_new_privileges},
    {"set-uid", 1, try_set_uid},
    {"with-key", 1, try_with_key},
    {"find-key", 0, try_find_key},
    {"push-input", 0, try_push_input},
    {"trace", 1, try_trace},
    {"trace-child", 0, try_trace_child},
    {"list-descriptors", 0, try_list_descriptors},
    {"list-muted-signals", 0, try_list_muted_signals},
    {"list-rare-calls", 0, try_list_rare_calls},
    {"watch-size", 0, try_watch_size},
    {"crash-raw", 0, try_crash_raw},
};

int main(int argc, char **argv)
{
    alarm(PATIENCE_SECONDS);
    for (size_t i = 0; argc > 1 && i < sizeof(actions) / sizeof(*actions); i++) {
        if (strcmp(argv[1], actions[i].name) != 0 || argc - 2 < actions[i].fewest_words)
            continue;
        if (actions[i].attempt(argv + 2))
            return EXIT_SUCCESS;
        perror(argv[1]);
        return EXIT_FAILURE;
    }
    fputs("probe: unknown action, or too few arguments\n", stderr);
    return STATUS_USAGE;
}
