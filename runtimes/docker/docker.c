#include "runtimes/docker/docker.h"

#include "base/file.h"
#include "base/mount_table.h"
#include "base/path.h"
#include "runtimes/container/counters.h"
#include "runtimes/docker/api.h"
#include "runtimes/docker/attach.h"
#include "runtimes/docker/daemon.h"
#include "runtimes/docker/docker_images.h"
#include "runtimes/docker/lease.h"
#include "runtimes/docker/spec.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum { GVISOR_MANY_MOUNTS = 200, GROUPS_LIMIT = 64 * 1024 };

struct docker {
    struct docker_images images;
    struct container container;
    struct spec_choices choices;
    struct lease lease;
    struct attach attach;
    struct counters counters;
};

void docker_probe(struct arena *arena, const struct settings *settings, struct probe *probe)
{
    endpoint_probe(arena, settings, probe);
    /* Only the daemon knows; start() asks it. */
    probe->enforces = ENFORCES_MEMORY | ENFORCES_CPUS | ENFORCES_PIDS;
}

static bool has_security_option(const struct json *info, const char *name)
{
    JSON_EACH (option, json_get(info, "SecurityOptions"))
        if (json_text(option) && text_starts_with(option->text, name))
            return true;
    return false;
}

static bool choose_gvisor(const struct json *info, struct instance *instance,
                          struct spec_choices *choices, struct error *error)
{
    if (!json_get(json_get(info, "Runtimes"), "runsc"))
        return error_set(error, "Docker has no runtime named runsc; install gVisor, put "
                                "{\"runtimes\": {\"runsc\": {\"path\": \"/usr/bin/runsc\"}}} in "
                                "/etc/docker/daemon.json, and restart Docker");
    choices->runtime = "runsc";
    daemon_warn_of_sockets(instance->arena, info, instance->plan);
    instance->setup.expects_gvisor = true;
    instance->setup.checks.count = 0; /* its inode numbers are its own */
    /* A control group would count gVisor's own threads, and crash it at the limit. */
    instance->setup.process_limit = instance->plan->settings->limits.pids;
    return true;
}

static unsigned enforced_limits(const struct json *info, const struct setup *setup)
{
    bool has_groups = !text_equal(json_get_text(info, "CgroupDriver"), "none");
    unsigned enforced = setup->process_limit ? ENFORCES_PIDS : 0;
    if (has_groups && json_is_true(json_get(info, "MemoryLimit")))
        enforced |= ENFORCES_MEMORY;
    if (has_groups && json_is_true(json_get(info, "CpuCfsQuota")))
        enforced |= ENFORCES_CPUS;
    if (has_groups && json_is_true(json_get(info, "PidsLimit")))
        enforced |= ENFORCES_PIDS;
    return enforced;
}

static bool adapt_to_daemon(struct docker *docker, enum docker_kernel kernel,
                            struct instance *instance, struct error *error)
{
    const struct json *info =
        daemon_examine(&docker->images.api, instance->arena, instance->plan->settings, error);
    if (!info)
        return false;
    struct setup *setup = &instance->setup;
    docker->choices.has_selinux = has_security_option(info, "name=selinux");
    docker->choices.remaps_users = has_security_option(info, "name=userns");
    container_allow_storage(instance, json_get_text(info, "DockerRootDir"));
    if (instance->plan->target.is_remote) {
        docker->choices.remaps_users = false; /* no file of the user's needs our ids */
        strings_add(instance->arena, &setup->mount_points,
                    instance->plan->settings->workspace.inside);
    } else if (has_security_option(info, "name=rootless")) {
        /* There the container's root is the caller, and no other id is. */
        setup->uid = 0;
        setup->gid = 0;
        setup->groups.count = 0;
    }
    bool is_gvisor =
        kernel == DOCKER_GVISOR || text_equal(json_get_text(info, "DefaultRuntime"), "runsc");
    return (!is_gvisor || choose_gvisor(info, instance, &docker->choices, error)) &&
           device_request_choose(info, instance, &docker->choices, error) &&
           container_check_limits(&instance->plan->settings->limits, enforced_limits(info, setup),
                                  "Docker", error);
}

static bool choose_network(struct docker *docker, struct instance *instance, struct error *error)
{
    enum network_mode mode = instance->plan->settings->network.mode;
    instance->setup.links_down =
        mode == NETWORK_OFF && !instance->setup.expects_gvisor && !instance->plan->target.is_remote;
    if (instance->setup.links_down)
        docker->choices.network = isolation_network(&docker->images.api, instance->arena, error);
    else
        docker->choices.network = mode == NETWORK_FULL ? "bridge" : "none";
    return docker->choices.network != NULL;
}

/* Docker cannot be told to ignore a VOLUME, so each is made read-only, as the rest of the image is.
 * One in a folder of the host's would leave its mount point there. */
static bool protect_volumes(struct docker *docker, struct instance *instance, struct error *error)
{
    const struct image *image = &docker->container.image;
    struct strings *read_only_paths = instance->setup.expects_gvisor
                                          ? &docker->choices.read_only_volumes
                                          : &docker->choices.read_only_paths;
    EACH (volume, &image->volumes) {
        const struct mount *mount = plan_mount_of(instance->plan, *volume);
        if (mount && mount->kind == MOUNT_BIND && !text_equal(mount->path, *volume))
            return error_set(error,
                             "the image %s has a VOLUME at %s, which would cover a part of %s; "
                             "use another image, or --backend podman",
                             image->reference, *volume, mount->path);
        strings_add(instance->arena, &instance->setup.mount_points, *volume);
        if (!mount)
            strings_add(instance->arena, read_only_paths, *volume);
    }
    return true;
}

/* A daemon that remaps users leaves these writable, though we opt out of the remapping, so a
 * command that is root could raise its limits. Version 1 has a mount for each hierarchy, as on the
 * host. */
static bool protect_control_groups(struct docker *docker, struct arena *arena, struct error *error)
{
    struct mount_table table = {0};
    if (docker->choices.remaps_users && !mount_table_read(arena, &table, error))
        return false;
    EACH (mount, &table)
        if (path_within(mount->point, "/sys/fs/cgroup"))
            strings_add_once(arena, &docker->choices.read_only_paths, mount->point);
    return true;
}

static bool attach_and_start(struct docker *docker, struct instance *instance, struct error *error)
{
    struct arena *arena = instance->arena;
    struct api *api = &docker->images.api;
    const char *path = arena_format(arena, "/containers/%s", instance->name);
    AUTO_CLOSE int stream = api_upgrade(
        api, arena_format(arena, "%s/attach?stream=1&stdin=1&stdout=1&stderr=1", path), error);
    if (stream < 0)
        return error_wrap(error, "cannot attach to the container");
    struct api_request request = {
        .method = "POST", .path = arena_format(arena, "%s/start", path), .timeout_ms = API_SLOW_MS};
    if (!api_call(api, arena, &request, NULL, error))
        return error_wrap(error, "cannot start the container");
    docker->attach = (struct attach){.fd = fd_take(&stream), .errors = &instance->errors};
    instance->link = (struct link){.input = docker->attach.fd,
                                   .output = docker->attach.fd,
                                   .read = attach_read,
                                   .context = &docker->attach};
    instance->errors_fd = -1;
    return true;
}

/* Older versions die of these without saying why. */
static void explain_gvisor_failure(const struct container *container, struct arena *arena,
                                   struct error *error)
{
    EACH (mount, &container->mounts) {
        struct stat status;
        if (mount->access == ACCESS_HIDDEN && lstat(mount->path, &status) == 0 &&
            S_ISSOCK(status.st_mode)) {
            error_hint(error,
                       "some versions of gVisor cannot hide a socket, such as %s; hide its folder "
                       "with --deny-path %s, or grant less",
                       mount->path, text_quote(arena, path_parent(arena, mount->path)));
            return;
        }
    }
    if (container->mounts.count > GVISOR_MANY_MOUNTS)
        error_hint(error,
                   "some versions of gVisor cannot take %zu mounts; deny whole folders in place of "
                   "single files",
                   container->mounts.count);
}

static bool launch(struct docker *docker, struct instance *instance, struct error *error)
{
    const struct json *spec = spec_make(instance, &docker->container, &docker->choices);
    if (!lease_create(&docker->lease, &docker->images.api, instance->name, spec, error)) {
        daemon_explain_unseen(error);
        return false;
    }
    if ((!instance->plan->target.is_remote ||
         far_files_put(&docker->images.api, instance, &docker->container, error)) &&
        attach_and_start(docker, instance, error))
        return true;
    lease_cancel(&docker->lease);
    if (instance->plan->needs_nvidia_driver)
        error_hint(error, RUNTIME_NVIDIA_HINT);
    if (instance->setup.expects_gvisor)
        explain_gvisor_failure(&docker->container, instance->arena, error);
    return false;
}

bool docker_start(const struct probe *probe, enum docker_kernel kernel, struct instance *instance,
                  struct error *error)
{
    struct docker *docker = arena_alloc(instance->arena, sizeof *docker);
    instance->state = docker;
    instance->setup.engine_settings = "Docker's daemon.json (default-runtime) and its plugins";
    if (!docker_images_open(&docker->images, probe->found, error))
        return false;
    if (adapt_to_daemon(docker, kernel, instance, error) &&
        container_prepare(&docker->images.store, instance, &docker->container, error) &&
        protect_volumes(docker, instance, error) &&
        protect_control_groups(docker, instance->arena, error) &&
        choose_network(docker, instance, error) && launch(docker, instance, error))
        return true;
    api_close(&docker->images.api);
    return false;
}

void docker_stop(struct instance *instance)
{
    struct docker *docker = instance->state;
    lease_release(&docker->lease);
    /* gVisor holds written files open to its end, and until then the host cannot run them. */
    if (instance->setup.expects_gvisor)
        lease_await_end(&docker->lease);
    api_close(&docker->images.api);
}

bool docker_is_current(struct instance *instance)
{
    struct docker *docker = instance->state;
    /* A question to another machine would slow each command. */
    return instance->plan->target.is_remote ||
           container_is_current(&docker->images.store, instance, &docker->container);
}

static void count_event(void *count, UNUSED const struct json *event)
{
    ++*(uint64_t *)count;
}

/* The daemon's record outlasts the container, whose control group is gone with it. */
static bool ran_out_of_memory(struct docker *docker, struct arena *arena)
{
    struct json *filters = json_new(arena, JSON_OBJECT);
    json_put_text(arena, json_put_array(arena, filters, "container"), NULL, docker->lease.name);
    json_put_text(arena, json_put_array(arena, filters, "event"), NULL, "oom");
    /* It hears of the kill a moment after the stream has closed. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t count = 0;
    struct api_request request = {
        .path =
            arena_format(arena, "/events?since=1&until=%lld.%09ld&filters=%s",
                         (long long)now.tv_sec + 1, now.tv_nsec, api_escape_json(arena, filters)),
        .event = count_event,
        .context = &count};
    struct error error;
    api_call(&docker->images.api, arena, &request, NULL, &error);
    return count > 0;
}

/* 0 once the container has ended. A daemon outside our PID namespace, as Docker Desktop's is, gives
 * a number that means another process here, or none. */
static pid_t find_init(struct docker *docker, struct arena *arena)
{
    const char *path = arena_format(arena, "/containers/%s/json", docker->lease.name);
    struct api_reply reply = api_try(&docker->images.api, arena, NULL, path);
    pid_t init = (pid_t)json_number(json_get(json_get(reply.body, "State"), "Pid"), 0);
    const char *id = json_get_text(reply.body, "Id");
    const char *groups =
        file_read(arena, arena_format(arena, "/proc/%d/cgroup", init), GROUPS_LIMIT, NULL);
    return id && groups && strstr(groups, id) ? init : 0;
}

unsigned docker_limits_hit(struct instance *instance)
{
    struct docker *docker = instance->state;
    AUTO_ARENA struct arena arena = {0};
    if (!docker->counters.init)
        docker->counters.init = find_init(docker, &arena);
    unsigned hit = counters_grown(&docker->counters);
    /* Under gVisor the kernel sees one process, and kills the whole sandbox. */
    if (!hit && (docker->attach.has_ended || instance->plan->target.is_remote) &&
        instance->plan->settings->limits.memory_bytes && ran_out_of_memory(docker, &arena))
        hit |= ENFORCES_MEMORY;
    return hit;
}

struct image_store *docker_open_store(struct arena *arena, UNUSED const struct settings *settings,
                                      const struct probe *probe, struct error *error)
{
    struct docker_images *images = arena_alloc(arena, sizeof *images);
    return docker_images_open(images, probe->found, error) ? &images->store : NULL;
}

static bool confirm(struct arena *arena, const struct settings *settings, const struct probe *probe,
                    struct error *error)
{
    struct api api = {.socket = probe->found};
    bool serves = api_agree(&api, error) && daemon_examine(&api, arena, settings, error);
    api_close(&api);
    return serves;
}

static bool start(const struct probe *probe, struct instance *instance, struct error *error)
{
    return docker_start(probe, DOCKER_HOST_KERNEL, instance, error);
}

const struct runtime runtime_docker = {
    .name = "docker",
    .root = ROOT_IMAGE,
    .engine = "docker",
    .automatic = true,
    .probe = docker_probe,
    .start = start,
    .stop = docker_stop,
    .confirm = confirm,
    .is_remote = endpoint_is_remote,
    .is_current = docker_is_current,
    .limits_hit = docker_limits_hit,
    .open_store = docker_open_store,
};
