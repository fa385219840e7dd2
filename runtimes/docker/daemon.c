#include "runtimes/docker/daemon.h"

#include "base/dirents.h"
#include "base/event.h"
#include "runtimes/docker/far_daemon.h"

#include <string.h>
#include <sys/utsname.h>

#define UNSEEN "bind source path does not exist: "
#define NO_IMAGE "sha256:0000000000000000000000000000000000000000000000000000000000000000"

static bool check_machine(const struct json *info, const struct utsname *ours, struct error *error)
{
    const char *system = json_get_text(info, "OSType");
    const char *machine = json_get_text(info, "Architecture");
    const char *product = json_get_text(info, "OperatingSystem");
    if (!system || !machine)
        return error_set(error, "the Docker daemon does not say what it runs on; upgrade it");
    /* Under WSL it shares our kernel, and mounts our files as they are. */
    if (product && text_starts_with(product, "Docker Desktop") &&
        !text_equal(json_get_text(info, "KernelVersion"), ours->release))
        return error_set(
            error, "Docker Desktop is not supported; its virtual machine gives your files "
                   "other owners and inodes, so their mounts cannot be checked. Use --backend "
                   "native, or Docker Engine (`docker context use default`)");
    return (text_equal(system, "linux") && text_equal(machine, ours->machine)) ||
           error_set(error,
                     "the Docker daemon runs on %s/%s, and this is linux/%s; use a local one",
                     system, machine, ours->machine);
}

bool daemon_explain_unseen(struct error *error)
{
    struct error said = *error;
    const char *complaint = strstr(said.text, UNSEEN);
    const char *path = complaint ? text_after(complaint, UNSEEN) : NULL;
    if (!path || access(path, F_OK) < 0)
        return false;
    error_set(error,
              "the Docker daemon cannot see this machine's files; it lacks %s, as when its socket "
              "is the host's and this is a container. Use --backend native, as under IN A "
              "CONTAINER in `man qodersbx-backends`",
              path);
    return true;
}

/* Before an image is built for nothing. The daemon looks at the mounts before it misses the image,
 * so this makes no container. */
static bool check_sight(struct api *api, struct arena *arena, const char *path, struct error *error)
{
    struct json *spec = json_new(arena, JSON_OBJECT);
    json_put_text(arena, spec, "Image", NO_IMAGE);
    struct json *mounts =
        json_put_array(arena, json_put_object(arena, spec, "HostConfig"), "Mounts");
    struct json *bind = json_put_object(arena, mounts, NULL);
    json_put_text(arena, bind, "Type", "bind");
    json_put_text(arena, bind, "Source", path);
    json_put_text(arena, bind, "Target", "/workspace");
    struct api_request request = {.method = "POST", .path = "/containers/create", .body = spec};
    return api_call(api, arena, &request, NULL, error) || !daemon_explain_unseen(error);
}

const struct json *daemon_examine(struct api *api, struct arena *arena,
                                  const struct settings *settings, struct error *error)
{
    struct api_request request = {.path = "/info", .timeout_ms = API_SLOW_MS};
    struct api_reply reply;
    struct utsname ours = {0};
    uname(&ours);
    if (!api_call(api, arena, &request, &reply, error) || !check_machine(reply.body, &ours, error))
        return NULL;
    bool is_beside_us = text_equal(json_get_text(reply.body, "Name"), ours.nodename);
    return is_beside_us || far_daemon_is(api->socket) ||
                   check_sight(api, arena, settings->workspace.files, error)
               ? reply.body
               : NULL;
}

/* As Go's flags go: one dash or two, and the value after "=" or in the next word. */
static bool opens_host_sockets(const struct json *arguments)
{
    bool opens = false;
    JSON_EACH (argument, arguments) {
        const char *word = json_text(argument) ? argument->text + strspn(argument->text, "-") : "";
        const char *value = text_equal(word, "host-uds") ? json_text(argument->next)
                                                         : text_after(word, "host-uds=");
        if (value)
            opens = text_equal(value, "open") || text_equal(value, "all");
        opens |= text_equal(word, "fsgofer-host-uds") || text_equal(word, "fsgofer-host-uds=true");
    }
    return opens;
}

/* A preset grants a socket, or the folder that holds it. */
static bool leads_to_socket(struct arena *arena, const struct mount *mount)
{
    struct stat status;
    if (mount->is_folder)
        return dirents_paths(arena, mount->source, DT_SOCK).count;
    return lstat(mount->source, &status) == 0 && S_ISSOCK(status.st_mode);
}

void daemon_warn_of_sockets(struct arena *arena, const struct json *info, const struct plan *plan)
{
    if (opens_host_sockets(json_get(json_get(json_get(info, "Runtimes"), "runsc"), "runtimeArgs")))
        return;
    EACH (mount, &plan->mounts)
        if (mount->kind == MOUNT_BIND && !mount->is_guard && mount->reason &&
            text_starts_with(mount->reason, "granted by ") && leads_to_socket(arena, mount))
            event_warning(
                "gVisor will not connect to the socket %s %s (%s); add \"--host-uds=open\" "
                "to the runtimeArgs of runsc in Docker's daemon.json",
                mount->is_folder ? "in" : "at", mount->path, mount->reason);
}
