/* Podman, through its command, as root or rootless. */
#include "base/file.h"
#include "base/process.h"
#include "base/state.h"
#include "runtimes/container/counters.h"
#include "runtimes/container/remover.h"
#include "runtimes/podman/image_cache.h"
#include "runtimes/podman/podman_arguments.h"
#include "runtimes/podman/podman_images.h"
#include "runtimes/podman/podman_limits.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { GRACE_MS = 2000, PAUSE_MS = 20, STREAMS = 3 };

struct podman {
    struct podman_images images;
    struct container container;
    struct strings words;
    const char *name;
    int remover;
    struct counters counters;
};

static void probe(struct arena *arena, const struct settings *settings, struct probe *probe)
{
    const char *program = process_find(arena, "podman", &settings->writable);
    if (!program) {
        probe->state = PROBE_ABSENT;
        probe->detail = "podman is not on PATH; install the podman package";
    } else if (text_from_environment("CONTAINER_HOST") ||
               text_from_environment("CONTAINER_CONNECTION")) {
        probe->state = PROBE_BROKEN;
        probe->detail =
            "CONTAINER_HOST or CONTAINER_CONNECTION names a remote Podman, which cannot "
            "mount this machine's folders; unset it";
    } else {
        probe->state = PROBE_PRESENT;
        probe->detail = program;
        probe->found = arena_copy(arena, program);
        /* Only Podman knows; start() asks it. */
        probe->enforces = ENFORCES_MEMORY | ENFORCES_CPUS | ENFORCES_PIDS;
    }
}

/* On a host in FIPS mode Podman puts the image in that mode too, and no option stops it. */
static void allow_fips_mounts(struct instance *instance)
{
    static const char *const points[] = {"/run/secrets", "/etc/crypto-policies/back-ends",
                                         "/etc/crypto-policies/config"};
    const char *mode = file_read(instance->arena, "/proc/sys/crypto/fips_enabled", 16, NULL);
    bool is_fips = text_equal(mode, "1\n") || access("/etc/system-fips", F_OK) == 0;
    for (size_t i = 0; is_fips && i < COUNT_OF(points); i++)
        strings_add(instance->arena, &instance->setup.mount_points, points[i]);
}

static bool ends_cleanly(pid_t *child)
{
    for (int waited = 0; waited < GRACE_MS; waited += PAUSE_MS) {
        int status = -1;
        if (waitpid(*child, &status, WNOHANG) != 0) {
            *child = -1;
            return status == 0;
        }
        poll(NULL, 0, PAUSE_MS);
    }
    return false;
}

/* The parent of `podman run`, which removes the container itself when all goes well. */
static void run_then_remove(void *context)
{
    const struct podman *podman = context;
    const struct podman_command *command = &podman->images.command;
    int streams[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        streams[i] = REMOVER_FIRST_DESCRIPTOR + i;
    struct error error;
    pid_t child = podman_command_start(command, podman->words.items, streams, &error);
    if (child < 0) {
        file_write_all(streams[STDERR_FILENO], error.text, strlen(error.text));
        return;
    }
    process_close_from(REMOVER_FIRST_DESCRIPTOR);
    remover_await_owner();
    if (ends_cleanly(&child))
        return;
    podman_command_remove_container(command, podman->name);
    /* It may have been making the container still. */
    if (child > 0 && process_wait(child, PODMAN_TIMEOUT_MS) != 0)
        podman_command_remove_container(command, podman->name);
}

static bool launch(struct podman *podman, struct instance *instance, struct error *error)
{
    int ours[STREAMS] = {-1, -1, -1};
    int theirs[STREAMS] = {-1, -1, -1};
    bool piped = true;
    for (int i = 0; piped && i < STREAMS; i++) {
        int ends[2] = {-1, -1};
        piped = pipe2(ends, O_CLOEXEC) == 0 || error_errno(error, "cannot start podman");
        ours[i] = ends[i == STDIN_FILENO];
        theirs[i] = ends[i != STDIN_FILENO];
    }
    podman->remover = piped ? remover_start(run_then_remove, podman, theirs, STREAMS, error) : -1;
    for (int i = 0; i < STREAMS; i++) {
        fd_close(&theirs[i]);
        if (podman->remover < 0)
            fd_close(&ours[i]);
    }
    instance->link = (struct link){.input = ours[STDOUT_FILENO], .output = ours[STDIN_FILENO]};
    instance->errors_fd = ours[STDERR_FILENO];
    return podman->remover >= 0;
}

/* Many a Podman answers every question, and fails only when its runtime makes a container. This one
 * needs no image, and has come far enough when it misses its program. */
static bool confirm(struct arena *arena, const struct settings *settings, const struct probe *probe,
                    struct error *error)
{
    char root[] = "/tmp/qodersbx-trial.XXXXXX";
    if (!mkdtemp(root) || chmod(root, 0755) < 0)
        return true;
    struct podman_images images;
    podman_images_open(&images, arena, probe->found, settings);
    struct strings words = podman_arguments_for_trial(arena, root);
    bool ran = podman_command_ask(&images.command, arena, words.items, error);
    rmdir(root);
    /* Only the trial needs an overlay on its root. */
    return ran || strstr(error->text, PODMAN_NO_PROGRAM) || strstr(error->text, "rootfs-overlay");
}

/* So that detection pulls and builds nothing for a Podman that has never worked. */
static bool confirm_once(const struct podman *podman, const struct probe *probe,
                         struct instance *instance, struct error *error)
{
    const struct settings *settings = instance->plan->settings;
    const char *note = arena_format(instance->arena, "%s-works", podman->images.cache_prefix);
    return settings->backend.value || access(note, F_OK) == 0 ||
           (confirm(instance->arena, settings, probe, error) &&
            state_store_file(note, "", 0, 0600, error));
}

static bool start(const struct probe *probe, struct instance *instance, struct error *error)
{
    struct podman *podman = arena_alloc(instance->arena, sizeof *podman);
    bool rootless = geteuid() != 0;
    instance->state = podman;
    podman->name = instance->name;
    podman_images_open(&podman->images, instance->arena, probe->found, instance->plan->settings);
    /* The caller's other groups have no number in a user namespace. */
    if (rootless)
        instance->setup.groups.count = 0;
    int64_t pids;
    if (!confirm_once(podman, probe, instance, error) ||
        !podman_limits_settle(&podman->images, instance, &pids, error) ||
        !container_prepare(&podman->images.store, instance, &podman->container, error))
        return false;
    allow_fips_mounts(instance);
    container_allow_storage(instance,
                            image_cache_storage(podman->images.cache_prefix, instance->arena,
                                                podman->container.image.reference));
    instance->setup.engine_settings =
        "Podman's containers.conf or containers.conf.d (volumes, mounts, devices)";
    podman->words = podman_arguments_for_run(instance, &podman->container, pids);
    return launch(podman, instance, error);
}

static void stop(struct instance *instance)
{
    struct podman *podman = instance->state;
    fd_close(&podman->remover);
}

static bool is_current(struct instance *instance)
{
    struct podman *podman = instance->state;
    return container_is_current(&podman->images.store, instance, &podman->container);
}

static unsigned limits_hit(struct instance *instance)
{
    struct podman *podman = instance->state;
    if (instance->setup.process_limit && !instance->plan->settings->limits.memory_bytes)
        return 0; /* no control group is the container's own */
    if (!podman->counters.init) {
        AUTO_ARENA struct arena arena = {0};
        struct error error;
        const char *text = podman_command_ask(
            &podman->images.command, &arena,
            PODMAN_WORDS("container", "inspect", "--format={{.State.Pid}}", podman->name), &error);
        podman->counters.init = text ? (pid_t)strtol(text, NULL, 10) : 0;
    }
    return counters_grown(&podman->counters);
}

static struct image_store *open_store(struct arena *arena, const struct settings *settings,
                                      const struct probe *probe, UNUSED struct error *error)
{
    struct podman_images *images = arena_alloc(arena, sizeof *images);
    podman_images_open(images, arena, probe->found, settings);
    return &images->store;
}

const struct runtime runtime_podman = {
    .name = "podman",
    .root = ROOT_IMAGE,
    .engine = "podman",
    .automatic = true,
    .probe = probe,
    .start = start,
    .stop = stop,
    .confirm = confirm,
    .is_current = is_current,
    .limits_hit = limits_hit,
    .open_store = open_store,
};
