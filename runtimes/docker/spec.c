#include "runtimes/docker/spec.h"

#include <string.h>

static void put_one(struct arena *arena, struct json *parent, const char *key, const char *text)
{
    json_put_text(arena, json_put_array(arena, parent, key), NULL, text);
}

/* Only one with a name can be read-only. It still starts as a copy of the image's folder. */
static void put_volumes(const struct instance *instance, struct json *mounts,
                        const struct strings *paths)
{
    struct arena *arena = instance->arena;
    for (size_t i = 0; i < paths->count; i++) {
        struct json *volume = json_put_object(arena, mounts, NULL);
        json_put_text(arena, volume, "Type", "volume");
        json_put_text(arena, volume, "Source", arena_format(arena, "%s-%zu", instance->name, i));
        json_put_text(arena, volume, "Target", paths->items[i]);
        json_put_bool(arena, volume, "ReadOnly", true);
    }
}

static void put_mounts(const struct instance *instance, struct json *host,
                       const struct container *container, const struct spec_choices *choices)
{
    struct arena *arena = instance->arena;
    struct json *binds = json_put_array(arena, host, "Mounts");
    put_volumes(instance, binds, &choices->read_only_volumes);
    if (instance->plan->target.is_remote) {
        /* It hides what the image has there, and goes with the container. */
        struct json *volume = json_put_object(arena, binds, NULL);
        json_put_text(arena, volume, "Type", "volume");
        json_put_text(arena, volume, "Target", instance->plan->settings->workspace.inside);
        json_put_bool(arena, json_put_object(arena, volume, "VolumeOptions"), "NoCopy", true);
        return;
    }
    struct json *scratch = json_put_object(arena, host, "Tmpfs");
    EACH (mount, &container->mounts) {
        if (mount->kind == MOUNT_SCRATCH) {
            json_put_text(arena, scratch, mount->path, "rw,exec,nosuid,nodev,mode=1777");
            continue;
        }
        struct json *bind = json_put_object(arena, binds, NULL);
        json_put_text(arena, bind, "Type", "bind");
        json_put_text(arena, bind, "Source", mount->source);
        json_put_text(arena, bind, "Target", mount->path);
        json_put_bool(arena, bind, "ReadOnly", mount->access != ACCESS_READ_WRITE);
    }
}

static void put_limits(struct arena *arena, struct json *host, const struct instance *instance)
{
    const struct limits *limits = &instance->plan->settings->limits;
    if (limits->memory_bytes) {
        json_put_integer(arena, host, "Memory", (int64_t)limits->memory_bytes);
        json_put_integer(arena, host, "MemorySwap", (int64_t)limits->memory_bytes);
    }
    if (limits->milli_cpus)
        json_put_integer(arena, host, "NanoCpus",
                         (int64_t)(instance->plan->target.is_remote
                                       ? limits->milli_cpus
                                       : container_milli_cpus(limits)) *
                             1000 * 1000);
    if (limits->pids && !instance->setup.process_limit)
        json_put_integer(arena, host, "PidsLimit", container_pids(limits));
}

/* The list replaces the daemon's own. */
static void put_read_only_paths(struct arena *arena, struct json *host,
                                const struct strings *read_only_paths)
{
    struct strings paths =
        text_split(arena, "/proc/bus /proc/fs /proc/irq /proc/sys /proc/sysrq-trigger", " ");
    strings_add_all(arena, &paths, read_only_paths);
    json_put(host, "ReadonlyPaths", json_new_strings(arena, &paths));
}

static void put_confinement(struct arena *arena, struct json *host, const struct setup *setup,
                            const struct spec_choices *choices)
{
    struct strings capabilities = container_capabilities(arena, setup);
    put_one(arena, host, "CapDrop", "ALL");
    json_put(host, "CapAdd", json_new_strings(arena, &capabilities));
    json_put_text(arena, host, "IpcMode", "private");
    json_put_text(arena, host, "CgroupnsMode", "private");
    if (choices->read_only_paths.count)
        put_read_only_paths(arena, host, &choices->read_only_paths);
    struct json *security = json_put_array(arena, host, "SecurityOpt");
    json_put_text(arena, security, NULL, "no-new-privileges");
    /* The other way to make the workspace usable would be to relabel the user's files. */
    if (choices->has_selinux)
        json_put_text(arena, security, NULL, "label=disable");
    /* With remapped ids, what the command makes would not be the caller's. */
    if (choices->remaps_users)
        json_put_text(arena, host, "UsernsMode", "host");
    if (choices->runtime)
        json_put_text(arena, host, "Runtime", choices->runtime);
}

static void put_network(struct arena *arena, struct json *host, const struct instance *instance,
                        const struct spec_choices *choices)
{
    json_put_text(arena, host, "NetworkMode", choices->network);
    put_one(arena, host, "ExtraHosts", arena_format(arena, "%s:127.0.0.1", instance->name));
    /* Otherwise the daemon would forward look-ups from the host's side. */
    if (instance->plan->settings->network.mode != NETWORK_FULL)
        put_one(arena, host, "Dns", "127.0.0.1");
    /* Init routes each allowed address to the loopback. */
    EACH (address, &instance->setup.addresses)
        if (strchr(*address, ':') && !instance->setup.expects_gvisor)
            json_put_text(arena, json_put_object(arena, host, "Sysctls"),
                          "net.ipv6.conf.lo.disable_ipv6", "0");
}

static void put_process(struct arena *arena, struct json *spec, const struct image *image)
{
    json_put_array(arena, spec, "Cmd");
    json_put_text(arena, spec, "User", "0:0");
    json_put_text(arena, spec, "WorkingDir", "/");
    static const char *const streams[] = {"AttachStdin", "AttachStdout", "AttachStderr",
                                          "OpenStdin", "StdinOnce"};
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        json_put_bool(arena, spec, streams[i], true);
    /* A name with no value takes the image's variable away. One stays, for NVIDIA's hook. */
    struct json *environment = json_put_array(arena, spec, "Env");
    EACH (variable, &image->environment)
        if (**variable != '=' && !text_starts_with(*variable, "NVIDIA_DRIVER_CAPABILITIES="))
            json_put_text(arena, environment, NULL,
                          arena_copy_bytes(arena, *variable, strcspn(*variable, "=")));
    put_one(arena, json_put_object(arena, spec, "Healthcheck"), "Test", "NONE");
}

struct json *spec_make(const struct instance *instance, const struct container *container,
                       const struct spec_choices *choices)
{
    struct arena *arena = instance->arena;
    struct json *spec = json_new(arena, JSON_OBJECT);
    json_put_text(arena, spec, "Image", arena_format(arena, "sha256:%s", container->image.id));
    json_put_text(arena, spec, "Hostname", instance->name);
    json_put_text(arena, json_put_object(arena, spec, "Labels"), CONTAINER_LABEL, "1");
    bool is_remote = instance->plan->target.is_remote;
    put_one(arena, spec, "Entrypoint", is_remote ? PLAN_FAR_INIT : PLAN_INIT);
    put_process(arena, spec, &container->image);

    struct json *host = json_put_object(arena, spec, "HostConfig");
    json_put_bool(arena, host, "AutoRemove", true);
    json_put_bool(arena, host, "Init", false);
    json_put_text(arena, json_put_object(arena, host, "LogConfig"), "Type", "none");
    /* On another machine we put our own files there, and the command is never root. */
    json_put_bool(arena, host, "ReadonlyRootfs", !is_remote);
    put_confinement(arena, host, &instance->setup, choices);
    put_network(arena, host, instance, choices);
    put_mounts(instance, host, container, choices);
    put_limits(arena, host, instance);
    device_request_put(instance, host, container, choices);
    return spec;
}
