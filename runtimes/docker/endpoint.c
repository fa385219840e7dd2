/* Where the Docker daemon listens, found as the docker command finds it. */
#include "base/address.h"
#include "base/path.h"
#include "runtimes/docker/docker.h"
#include "runtimes/docker/far_daemon.h"
#include "runtimes/image/docker_config.h"

#include <poll.h>
#include <string.h>

enum { CONFIG_LIMIT = 4 * 1024 * 1024, PING_MS = 2000, HEAD_LIMIT = 2048 };

#define SYSTEM_SOCKET "/var/run/docker.sock"

static const struct json *read_config(struct arena *arena, const char *name)
{
    return json_parse_file(arena, docker_config_path(arena, name), CONFIG_LIMIT);
}

/* Leaves both NULL where the user chose nothing. */
static bool find_choice(struct arena *arena, struct setting *host, const char **certificates,
                        struct error *error)
{
    *certificates = text_from_environment("DOCKER_CERT_PATH") ?: docker_config_path(arena, "");
    if (text_from_environment("DOCKER_HOST")) {
        *host = (struct setting){text_from_environment("DOCKER_HOST"), "DOCKER_HOST"};
        return true;
    }
    const char *context = text_from_environment("DOCKER_CONTEXT");
    if (!context)
        context = json_get_text(read_config(arena, "config.json"), "currentContext");
    if (!context || !*context || text_equal(context, "default"))
        return true;
    struct sha256_hex id = sha256_of(context, strlen(context));
    const char *name = arena_format(arena, "contexts/meta/%s/meta.json", id.text);
    *certificates =
        docker_config_path(arena, arena_format(arena, "contexts/tls/%s/docker", id.text));
    const struct json *endpoints = json_get(read_config(arena, name), "Endpoints");
    host->value = json_get_text(json_get(endpoints, "docker"), "Host");
    host->origin = arena_format(arena, "the Docker context %s", context);
    return host->value ||
           error_set(error, "%s does not exist; choose one with `docker context use`",
                     host->origin);
}

/* Podman serves Docker's API too, but not all that a sandbox needs of it. A daemon that is slow to
 * answer is left to the start. */
static bool answers_as_podman(int fd)
{
    static const char ping[] = "GET /_ping HTTP/1.0\r\n\r\n";
    char head[HEAD_LIMIT] = {0};
    return send(fd, ping, strlen(ping), MSG_NOSIGNAL) > 0 &&
           poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PING_MS) > 0 &&
           read(fd, head, sizeof head - 1) > 0 && strcasestr(head, "\nLibpod-API-Version:");
}

/* 0, or why it cannot be reached. */
static int try_connect(struct arena *arena, const char *path, bool *is_podman)
{
    struct sockaddr_un address;
    socklen_t size = address_to_unix(path, &address);
    if (!size)
        return ENAMETOOLONG;
    if (access(path, F_OK) < 0)
        return errno;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, size) < 0)
        return errno == EAGAIN ? 0 : errno; /* a full queue: it is only busy */
    /* Its usual name spares the wait for its service to start. */
    *is_podman =
        text_equal(path_name(path_resolve(arena, path)), "podman.sock") || answers_as_podman(fd);
    return 0;
}

static const char *explain(struct arena *arena, const char *path, int cause)
{
    if (cause == EACCES || cause == EPERM)
        return arena_format(arena,
                            "no permission to use Docker's socket %s; join the group that owns it "
                            "(usually docker) and log in again, or set up rootless Docker",
                            path);
    if (cause == ENOENT || cause == ECONNREFUSED)
        return arena_format(arena, "no Docker daemon is listening on %s; start it%s", path,
                            cause == ENOENT ? ", or install Docker" : "");
    return arena_format(arena, "cannot connect to Docker's socket %s: %s", path, strerror(cause));
}

static void probe_socket(struct arena *arena, const char *path, const char *origin,
                         struct probe *probe)
{
    bool is_podman = false;
    int cause = try_connect(arena, path, &is_podman);
    if (is_podman) {
        probe->state = PROBE_ABSENT;
        probe->detail = arena_format(arena, "%s is Podman's socket; use --backend podman", path);
    } else if (cause) {
        probe->state = cause == ENOENT && !origin ? PROBE_ABSENT : PROBE_BROKEN;
        probe->detail = explain(arena, path, cause);
        if (origin)
            probe->detail = arena_format(arena, "%s (named by %s)", probe->detail, origin);
    } else {
        probe->state = PROBE_PRESENT;
        probe->detail = arena_format(arena, "the daemon at %s", path);
        probe->found = arena_copy(arena, path);
    }
}

static void probe_usual_places(struct arena *arena, struct probe *probe)
{
    probe_socket(arena, SYSTEM_SOCKET, NULL, probe);
    const char *folder = text_from_environment("XDG_RUNTIME_DIR");
    if (probe->state == PROBE_PRESENT || !folder || *folder != '/')
        return;
    struct probe rootless = *probe;
    probe_socket(arena, path_join(arena, folder, "docker.sock"), NULL, &rootless);
    if (rootless.state > probe->state)
        *probe = rootless;
}

bool endpoint_is_remote(struct arena *arena, const struct settings *settings)
{
    struct setting host = {0};
    const char *certificates;
    struct error ignored;
    return settings->may_travel && text_equal(settings->backend.value, "docker") &&
           find_choice(arena, &host, &certificates, &ignored) && host.value &&
           !text_starts_with(host.value, "unix://");
}

void endpoint_probe(struct arena *arena, const struct settings *settings, struct probe *probe)
{
    struct setting host = {0};
    const char *certificates;
    struct error error;
    probe->state = PROBE_BROKEN;
    if (!find_choice(arena, &host, &certificates, &error)) {
        probe->detail = arena_copy(arena, error.text);
        return;
    }
    if (!host.value) {
        probe_usual_places(arena, probe);
        return;
    }
    const char *path = text_after(host.value, "unix://");
    if (path) {
        path = *path ? path : SYSTEM_SOCKET;
        probe_socket(arena,
                     *path == '/' ? path : path_join(arena, path_real(arena, ".") ?: "/", path),
                     host.origin, probe);
        return;
    }
    if (endpoint_is_remote(arena, settings))
        far_daemon_probe(arena, settings, host, certificates, probe);
    else
        probe->detail = arena_format(
            arena, "%s names a remote daemon; only --backend docker sends the project there",
            host.origin);
}
