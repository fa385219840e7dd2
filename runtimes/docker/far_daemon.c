#include "runtimes/docker/far_daemon.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/libcurl.h"
#include "base/path.h"
#include "base/process.h"
#include "formats/domain.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { TLS_PORT = 2376, CONNECT_MS = 20000, PIECE = 65536, MOST_SAID = 800 };

static struct {
    struct arena arena;
    struct strings ssh; /* its arguments, or else the next two */
    const char *url;
    const char *certificates;
    int complaints;
    pid_t complainer; /* a copy of that process has closed the descriptor */
} far = {.complaints = -1};

bool far_daemon_is(const char *address)
{
    return *address != '/';
}

static bool read_ssh(const char *authority, const struct settings *settings, struct error *error)
{
    struct arena *arena = &far.arena;
    const char *program = process_find(arena, "ssh", &settings->writable);
    if (!program)
        return error_set(error, "it needs ssh, which is not installed");
    /* The host may be a name in ssh's own configuration. */
    if (!*authority || authority[text_name_length(authority, "._-@:[]")] ||
        strcspn(authority, ":") < (size_t)((strchr(authority, '@') ?: authority) - authority))
        return error_set(error, "write it as ssh://[USER@]HOST[:PORT]");
    STRINGS_ADD(arena, &far.ssh, program, "-T", "-a", "-x", "-oBatchMode=yes",
                "-oConnectTimeout=20", "-oClearAllForwardings=yes", "--",
                arena_format(arena, "ssh://%s", authority), "docker", "system", "dial-stdio");
    return true;
}

static bool read_tls(const char *authority, const char *certificates, struct error *error)
{
    struct arena *arena = &far.arena;
    struct domain host;
    if (!authority || !domain_parse(authority, strlen(authority), TLS_PORT, &host))
        return error_set(error, "write it as ssh://[USER@]HOST[:PORT] or tcp://HOST[:PORT]");
    far.url = arena_format(arena, "https://%s", domain_format(&host, 0).text);
    far.certificates = path_real(arena, certificates);
    return (far.certificates && path_has_entry(arena, far.certificates, "ca.pem")) ||
           error_set(error,
                     "tcp:// needs TLS, and %s has no ca.pem; set DOCKER_CERT_PATH, or use ssh://",
                     certificates);
}

void far_daemon_probe(struct arena *arena, const struct settings *settings, struct setting host,
                      const char *certificates, struct probe *probe)
{
    char *address = arena_copy(arena, host.value);
    if (text_ends_with(address, "/"))
        address[strlen(address) - 1] = '\0';
    const char *ssh = text_after(address, "ssh://");
    struct error error;
    far.ssh = (struct strings){0};
    if (ssh ? read_ssh(ssh, settings, &error)
            : read_tls(text_after(address, "tcp://"), certificates, &error)) {
        probe->state = PROBE_PRESENT;
        probe->detail = arena_format(arena, "the daemon at %s, on another machine", address);
        probe->found = address;
        return;
    }
    /* The address itself may hold a password. */
    probe->detail = arena_format(arena, "%s names a remote daemon: %s", host.origin, error.text);
}

static CURLcode open_tls(CURL *curl, char *reason)
{
    struct arena *arena = &far.arena;
    libcurl.easy_setopt(curl, CURLOPT_URL, far.url);
    libcurl.easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    libcurl.easy_setopt(curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
    libcurl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    libcurl.easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    libcurl.easy_setopt(curl, CURLOPT_ERRORBUFFER, reason);
    libcurl.easy_setopt(curl, CURLOPT_CAPATH, NULL);
    libcurl.easy_setopt(curl, CURLOPT_CAINFO, path_join(arena, far.certificates, "ca.pem"));
    if (path_has_entry(arena, far.certificates, "cert.pem")) {
        libcurl.easy_setopt(curl, CURLOPT_SSLCERT, path_join(arena, far.certificates, "cert.pem"));
        libcurl.easy_setopt(curl, CURLOPT_SSLKEY, path_join(arena, far.certificates, "key.pem"));
    }
    return libcurl.easy_perform(curl);
}

/* Between the standard streams and the daemon, until either ends. Neither direction waits for the
 * other. */
static CURLcode relay_tls(CURL *curl)
{
    static struct {
        char bytes[PIECE];
        size_t at, end;
    } up, down;
    curl_socket_t theirs = -1;
    libcurl.easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &theirs);
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    for (;;) {
        CURLcode code = CURLE_AGAIN;
        size_t moved = 0;
        ssize_t got = up.at == up.end ? read(STDIN_FILENO, up.bytes, PIECE) : -1;
        if (got > 0) {
            up.at = 0;
            up.end = (size_t)got;
        }
        if (!got || (up.at < up.end &&
                     (code = libcurl.easy_send(curl, up.bytes + up.at, up.end - up.at, &moved)) &&
                     code != CURLE_AGAIN))
            return got ? code : CURLE_OK;
        up.at += moved;
        if (down.at == down.end) {
            down.at = down.end = 0;
            code = libcurl.easy_recv(curl, down.bytes, PIECE, &down.end);
            if (code != CURLE_AGAIN && !down.end)
                return code;
        }
        ssize_t sent =
            down.at < down.end ? write(STDIN_FILENO, down.bytes + down.at, down.end - down.at) : 0;
        if (sent < 0 && errno != EAGAIN)
            return CURLE_OK;
        down.at += (size_t)LARGER(sent, 0L);
        bool sends = up.at < up.end;
        bool takes = down.at == down.end;
        struct pollfd ends[] = {
            {STDIN_FILENO, (short)((sends ? 0 : POLLIN) | (takes ? 0 : POLLOUT)), 0},
            {theirs, (short)((sends ? POLLOUT : 0) | (takes ? POLLIN : 0)), 0}};
        if (!moved && sent <= 0)
            poll(ends, COUNT_OF(ends), -1);
    }
}

static _Noreturn void carry(int socket)
{
    char reason[CURL_ERROR_SIZE] = {0};
    if (setsid() < 0 || !process_keep_descriptors((int[]){socket, socket, far.complaints}, 3))
        _exit(STATUS_FAILED);
    process_reset_signals();
    if (far.ssh.count) {
        execv(far.ssh.items[0], (char *const *)far.ssh.items);
        _exit(STATUS_FAILED);
    }
    signal(SIGPIPE, SIG_IGN);
    CURL *curl = libcurl.easy_init();
    CURLcode code = open_tls(curl, reason) ?: relay_tls(curl);
    if (code)
        dprintf(STDERR_FILENO, "%s\n", *reason ? reason : libcurl.easy_strerror(code));
    _exit(0);
}

/* Anyone can reach the address. */
static int accept_from(int listener, pid_t owner)
{
    for (uint64_t end = clock_ms() + CONNECT_MS;
         clock_ms() < end && poll(&(struct pollfd){listener, POLLIN, 0}, 1, CONNECT_MS) > 0;) {
        AUTO_CLOSE int fd = accept(listener, NULL, NULL);
        struct ucred peer;
        if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
            peer.pid == owner)
            return fd_take(&fd);
    }
    _exit(STATUS_FAILED);
}

socklen_t far_daemon_listen(struct sockaddr *address)
{
    AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    socklen_t length = sizeof *address;
    pid_t owner = getpid();
    if (far.complainer != owner)
        far.complaints = memfd_create("complaints", MFD_CLOEXEC);
    far.complainer = owner;
    /* With no name, the kernel picks a short one. */
    *address = (struct sockaddr){.sa_family = AF_UNIX};
    if (listener < 0 || bind(listener, address, sizeof address->sa_family) < 0 ||
        listen(listener, SOMAXCONN) < 0 || getsockname(listener, address, &length) < 0)
        return 0;
    /* A grandchild, which ends with its socket, and for which nobody has to wait. */
    pid_t middle = fork();
    if (!middle && !fork())
        carry(accept_from(listener, owner));
    if (!middle)
        _exit(0);
    return middle > 0 && waitpid(middle, NULL, 0) > 0 ? length : 0;
}

const char *far_daemon_complaint(struct arena *arena)
{
    char said[MOST_SAID] = {0};
    (void)!pread(far.complaints, said, sizeof said - 1, 0);
    return text_trim(arena, said);
}
