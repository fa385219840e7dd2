#include "runtimes/podman/podman_arguments.h"

#include <inttypes.h>

/* Said in full, since containers.conf can change every default. What no option takes back, such as
 * its volumes and devices, init finds and refuses. */
static const char *const always[] = {
    "run",
    "--default-mounts-file=/dev/null",     /* in place of mounts.conf */
    "--hooks-dir=/proc/qodersbx-no-hooks", /* nobody can make that folder */
    "--rm",
    "--interactive",
    "--pull=never",
    ("--label=" CONTAINER_LABEL "=1"),
    ("--entrypoint=" PLAN_INIT),
    "--user=0:0",
    "--workdir=/",
    "--read-only",
    "--read-only-tmpfs=false",
    "--image-volume=ignore",
    "--privileged=false",
    "--cap-drop=all",
    "--security-opt=no-new-privileges",
    "--security-opt=label=disable", /* the other way would be to relabel the user's files */
    "--pid=private",
    "--ipc=private",
    "--uts=private",
    "--cgroupns=private",
    "--no-hosts=false",
    "--detach-keys=",     /* or two bytes of the channel would detach */
    "--http-proxy=false", /* or the host's proxy variables come in, passwords included */
    "--env-host=false",
    "--unsetenv-all",
    "--log-driver=none",
    "--no-healthcheck",
    "--passwd=false",
    "--init=false",
    "--systemd=false",
    "--sdnotify=ignore",
};

/* A field of --mount, which is read as a line of CSV. */
static void add_field(struct buffer *option, const char *key, const char *value)
{
    buffer_format(option, ",\"%s=", key);
    for (; *value; value++) {
        if (*value == '"')
            buffer_add_char(option, '"');
        buffer_add_char(option, *value);
    }
    buffer_add_char(option, '"');
}

static const char *mount_option(struct arena *arena, const struct mount *mount)
{
    AUTO_BUFFER struct buffer option = {0};
    if (mount->kind == MOUNT_SCRATCH) {
        buffer_add_text(&option, "--mount=type=tmpfs,tmpfs-mode=1777,exec,notmpcopyup");
    } else {
        buffer_format(&option, "--mount=type=bind,%s",
                      mount->access == ACCESS_READ_WRITE ? "rw" : "ro");
        add_field(&option, "source", mount->source);
    }
    add_field(&option, "destination", mount->path);
    return buffer_copy(arena, &option);
}

static void add_limits(struct arena *arena, struct strings *words, const struct instance *instance,
                       int64_t pids)
{
    const struct limits *limits = &instance->plan->settings->limits;
    if (limits->memory_bytes) {
        strings_add(arena, words, arena_format(arena, "--memory=%" PRIu64, limits->memory_bytes));
        strings_add(arena, words,
                    arena_format(arena, "--memory-swap=%" PRIu64, limits->memory_bytes));
    }
    unsigned cpus = container_milli_cpus(limits);
    if (cpus)
        strings_add(arena, words, arena_format(arena, "--cpus=%u.%03u", cpus / 1000, cpus % 1000));
    if (pids)
        strings_add(arena, words, arena_format(arena, "--pids-limit=%" PRId64, pids));
    if (limits->memory_bytes || cpus || (limits->pids && pids))
        strings_add(arena, words, "--cgroups=enabled");
}

const char *podman_arguments_for_ids(void)
{
    return geteuid() ? "--userns=keep-id" : "--userns=host";
}

static struct strings first_words(struct arena *arena)
{
    struct strings words = {0};
    for (size_t i = 0; i < COUNT_OF(always); i++)
        strings_add(arena, &words, always[i]);
    strings_add(arena, &words, podman_arguments_for_ids());
    return words;
}

struct strings podman_arguments_for_trial(struct arena *arena, const char *root)
{
    struct strings words = first_words(arena);
    STRINGS_ADD(arena, &words, "--network=none", ("--entrypoint=" PODMAN_NO_PROGRAM), "--rootfs",
                arena_format(arena, "%s:O", root));
    return words;
}

struct strings podman_arguments_for_run(const struct instance *instance,
                                        const struct container *container, int64_t pids)
{
    struct arena *arena = instance->arena;
    struct strings words = first_words(arena);
    strings_add(arena, &words, arena_format(arena, "--name=%s", instance->name));
    strings_add(arena, &words, arena_format(arena, "--hostname=%s", instance->name));
    if (instance->plan->settings->network.mode == NETWORK_FULL) {
        strings_add(arena, &words, "--network=private");
    } else {
        strings_add(arena, &words, "--network=none");
        /* As Docker does. Nothing in the sandbox has the capability to listen on port 80. */
        strings_add(arena, &words, "--sysctl=net.ipv4.ip_unprivileged_port_start=0");
    }
    struct strings capabilities = container_capabilities(arena, &instance->setup);
    strings_add(arena, &words,
                arena_format(arena, "--cap-add=%s", strings_join(arena, &capabilities, ",")));
    add_limits(arena, &words, instance, pids);
    if (instance->plan->needs_nvidia_driver)
        strings_add(arena, &words, "--device=" CONTAINER_CDI_GPUS);
    EACH (device, &container->devices)
        strings_add(arena, &words, arena_format(arena, "--device=%s:%s:rw", *device, *device));
    EACH (mount, &container->mounts)
        strings_add(arena, &words, mount_option(arena, mount));
    strings_add(arena, &words, container->image.id);
    return words;
}
