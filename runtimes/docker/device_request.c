/* How a Docker daemon is asked for the plan's devices. */
#include "runtimes/docker/spec.h"

static bool proxies_nvidia(const struct json *info)
{
    JSON_EACH (word, json_get(json_get(json_get(info, "Runtimes"), "runsc"), "runtimeArgs"))
        if (text_equal(json_text(word), "--nvproxy") ||
            text_equal(json_text(word), "--nvproxy=true"))
            return true;
    return false;
}

/* gVisor has no drivers. It can only forward the calls of NVIDIA's. */
static bool check_gvisor(const struct json *info, const struct plan *plan, struct error *error)
{
    if (plan->settings->devices.count)
        return error_set(error, "the runsc backend cannot pass --device, since gVisor has a "
                                "kernel of its own; use --backend docker or native");
    return !plan->settings->gpus.value ||
           (proxies_nvidia(info) && plan_mount_of(plan, "/dev/nvidiactl")) ||
           error_set(error, "the runsc backend passes --gpus only for NVIDIA's, with \"--nvproxy\" "
                            "among its runtimeArgs in daemon.json; or use --backend docker");
}

bool device_request_choose(const struct json *info, const struct instance *instance,
                           struct spec_choices *choices, struct error *error)
{
    JSON_EACH (device, json_get(info, "DiscoveredDevices"))
        choices->has_cdi_gpus |= text_equal(json_get_text(device, "ID"), CONTAINER_CDI_GPUS);
    return !instance->setup.expects_gvisor || check_gvisor(info, instance->plan, error);
}

static void put_driver(struct arena *arena, struct json *host, bool by_cdi)
{
    struct json *request =
        json_put_object(arena, json_put_array(arena, host, "DeviceRequests"), NULL);
    if (by_cdi) {
        json_put_text(arena, request, "Driver", "cdi");
        json_put_text(arena, json_put_array(arena, request, "DeviceIDs"), NULL, CONTAINER_CDI_GPUS);
        return;
    }
    json_put_text(arena, request, "Driver", "nvidia");
    json_put_integer(arena, request, "Count", -1);
    struct json *all_of =
        json_put_array(arena, json_put_array(arena, request, "Capabilities"), NULL);
    json_put_text(arena, all_of, NULL, "gpu");
}

void device_request_put(const struct instance *instance, struct json *host,
                        const struct container *container, const struct spec_choices *choices)
{
    struct arena *arena = instance->arena;
    bool needs_driver = instance->plan->needs_nvidia_driver;
    if (needs_driver)
        put_driver(arena, host, choices->has_cdi_gpus);
    struct json *devices = json_put_array(arena, host, "Devices");
    EACH (path, &container->devices) {
        if (instance->setup.expects_gvisor &&
            (needs_driver || !text_starts_with(*path, "/dev/nvidia")))
            continue;
        struct json *device = json_put_object(arena, devices, NULL);
        json_put_text(arena, device, "PathOnHost", *path);
        json_put_text(arena, device, "PathInContainer", *path);
        json_put_text(arena, device, "CgroupPermissions", "rw");
    }
}
