/* A build through the docker command. With containerd's image store, the daemon's BuildKit cannot
 * read a context from the body of a request, but only from a client such as buildx. */
#include "base/process.h"
#include "runtimes/docker/docker_images.h"
#include "runtimes/image/build_log.h"
#include "runtimes/image/recipe.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>

enum { READ_STEP = 16 * 1024 };

bool build_command_is_needed(struct api *api)
{
    AUTO_ARENA struct arena arena = {0};
    JSON_EACH (pair, json_get(api_try(api, &arena, NULL, "/info").body, "DriverStatus"))
        if (text_equal(json_text(pair->last), "io.containerd.snapshotter.v1"))
            return true;
    return false;
}

/* False if it fell silent. */
static bool collect(int output, struct build_log *log)
{
    for (int patience = API_SLOW_MS;; patience = BUILD_LOG_BUILD_MS) {
        if (poll(&(struct pollfd){.fd = output, .events = POLLIN}, 1, patience) == 0)
            return false;
        char bytes[READ_STEP];
        ssize_t got = read(output, bytes, sizeof bytes);
        if (got <= 0)
            return true;
        build_log_add(log, bytes, (size_t)got);
    }
}

static bool run(const struct strings *words, const struct strings *environment, int context,
                struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(error, "cannot start docker");
    AUTO_CLOSE int output = ends[0];
    pid_t docker =
        process_start(&(struct process_options){.arguments = words->items,
                                                .environment = environment->items,
                                                .descriptors = (int[]){context, ends[1], ends[1]},
                                                .descriptor_count = 3,
                                                .dies_with_us = true},
                      error);
    close(ends[1]);
    if (docker < 0)
        return false;
    AUTO_BUILD_LOG struct build_log log = {0};
    int status = process_wait(docker, collect(output, &log) ? API_QUICK_MS : 0);
    if (status == 0)
        return true;
    error_set(error, "`docker build` %s", status < 0 ? "stopped answering" : "failed");
    return build_log_explain(&log, error);
}

bool build_command_run(const struct api *api, const struct image_store_build *build,
                       struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const char *program = process_find(&arena, "docker", build->writable);
    if (!program)
        return error_set(error, "this daemon keeps its images in containerd, and builds only "
                                "through the docker command; install that, with buildx");
    const char *daemon = arena_format(&arena, "unix://%s", api->socket);
    struct strings environment = docker_config_proxies(&arena, daemon);
    struct strings words = {0};
    STRINGS_ADD(&arena, &words, program, "--host", daemon, "build", "--force-rm", "--file",
                RECIPE_FILE, "--tag", build->tag, "--label",
                arena_format(&arena, IMAGE_STORE_LABEL "=%s", build->kind));
    /* By name, since a proxy's address may hold a password. The platform is for the old builder. */
    struct strings platform = recipe_platform(&arena);
    strings_add_all(&arena, &environment, &platform);
    EACH (entry, &environment)
        STRINGS_ADD(&arena, &words, "--build-arg",
                    arena_copy_bytes(&arena, *entry, strcspn(*entry, "=")));
    strings_add(&arena, &words, "-");
    /* Another builder would keep the image to itself. */
    STRINGS_ADD(&arena, &environment, "BUILDX_BUILDER=default", "BUILDX_NO_DEFAULT_ATTESTATIONS=1",
                "DOCKER_BUILDKIT=", "DOCKER_CONTEXT=");
    struct strings own = process_safe_environment(&arena, build->writable, NULL);
    strings_add_missing(&arena, &environment, &own);
    return run(&words, &environment, build->context, error);
}
