/* gVisor, as a runtime of the Docker daemon. Init refuses to go on under any other kernel. */
#include "runtimes/docker/docker.h"

static bool start(const struct probe *probe, struct instance *instance, struct error *error)
{
    return docker_start(probe, DOCKER_GVISOR, instance, error);
}

const struct runtime runtime_runsc = {
    .name = "runsc",
    .root = ROOT_IMAGE,
    .engine = "docker",
    .moves_lose_guards = true,
    .watchers_must_poll = true,
    .probe = docker_probe,
    .start = start,
    .stop = docker_stop,
    .is_current = docker_is_current,
    .limits_hit = docker_limits_hit,
    .open_store = docker_open_store,
};
