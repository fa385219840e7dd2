#include "runtimes/kubernetes/pod_spec.h"

#include "base/embedded.h"
#include "base/path.h"

#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

static struct json *read_template(struct arena *arena, const char *name)
{
    const struct embedded_file *file = embedded_find(name);
    struct error ignored;
    return json_parse(arena, file->bytes, file->length, &ignored);
}

struct json *pod_spec_policy(struct arena *arena)
{
    return read_template(arena, "config/kubernetes/network-policy.json");
}

static struct json *template_of(const struct json *job)
{
    return json_get(json_get(job, "spec"), "template");
}

static void add_folder(struct arena *arena, struct json *pod, const char *name, const char *path)
{
    struct json *volume = json_put_object(arena, json_get(pod, "volumes"), NULL);
    struct json *mounts = json_get(json_first(json_get(pod, "containers")), "volumeMounts");
    struct json *mount = json_put_object(arena, mounts, NULL);
    json_put_text(arena, volume, "name", name);
    json_put_object(arena, volume, "emptyDir");
    json_put_text(arena, mount, "name", name);
    json_put_text(arena, mount, "mountPath", path);
}

static void put_folders(struct instance *instance, struct json *pod)
{
    struct arena *arena = instance->arena;
    const char *workspace = instance->plan->settings->workspace.inside;
    add_folder(arena, pod, "own", PLAN_OWN_FOLDER);
    add_folder(arena, pod, "workspace", workspace);
    const char *const scratch[][2] = {{"tmp", "/tmp"}, {"var-tmp", "/var/tmp"}, {"root", "/root"}};
    /* An image keeps the last of these closed. */
    for (size_t i = 0; i < COUNT_OF(scratch) - !path_within(workspace, "/root"); i++)
        if (!text_equal(scratch[i][1], workspace))
            add_folder(arena, pod, scratch[i][0], scratch[i][1]);
    JSON_EACH (mount, json_get(json_first(json_get(pod, "containers")), "volumeMounts"))
        strings_add(arena, &instance->setup.mount_points, json_get_text(mount, "mountPath"));
    strings_add(arena, &instance->setup.mount_points, "/dev/termination-log");
}

static void put_place(struct arena *arena, const struct kubernetes_settings *place,
                      struct json *pod)
{
    struct json *selector = json_get(pod, "nodeSelector");
    struct utsname ours = {0};
    uname(&ours); /* init is this machine's */
    json_put_text(arena, selector, "kubernetes.io/arch",
                  text_equal(ours.machine, "x86_64")    ? "amd64"
                  : text_equal(ours.machine, "aarch64") ? "arm64"
                                                        : arena_copy(arena, ours.machine));
    EACH (label, &place->node_selector) {
        size_t length = strcspn(label->value, "=");
        json_put_text(arena, selector, arena_copy_bytes(arena, label->value, length),
                      label->value + length + 1);
    }
    if (place->runtime_class)
        json_put_text(arena, pod, "runtimeClassName", place->runtime_class);
}

static void put_containers(const struct instance *instance, struct json *pod)
{
    struct arena *arena = instance->arena;
    const struct settings *settings = instance->plan->settings;
    JSON_EACH (container, json_get(pod, "containers")) {
        json_put_text(arena, container, "image", settings->image.value);
        if (settings->image_must_be_local)
            json_put_text(arena, container, "imagePullPolicy", "Never");
    }
    struct json *limits = json_put_object(
        arena, json_put_object(arena, json_first(json_get(pod, "containers")), "resources"),
        "limits");
    if (settings->limits.memory_bytes)
        json_put_text(arena, limits, "memory",
                      arena_format(arena, "%" PRIu64, settings->limits.memory_bytes));
    if (settings->limits.milli_cpus)
        json_put_text(arena, limits, "cpu",
                      arena_format(arena, "%um", settings->limits.milli_cpus));
}

/* Init answers for names itself. */
static void close_network(struct arena *arena, struct json *labels, struct json *pod)
{
    json_put_text(arena, labels, "qodersbx/network", "closed");
    json_put_text(arena, pod, "dnsPolicy", "None");
    json_put_text(arena,
                  json_put_array(arena, json_put_object(arena, pod, "dnsConfig"), "nameservers"),
                  NULL, "127.0.0.1");
}

struct json *pod_spec_make(struct instance *instance)
{
    struct arena *arena = instance->arena;
    struct json *job = read_template(arena, "config/kubernetes/job.json");
    struct json *about = json_get(template_of(job), "metadata");
    struct json *pod = json_get(template_of(job), "spec");
    struct plan inside = *instance->plan;
    inside.user = (struct plan_user){RUNTIME_FAR_ID, RUNTIME_FAR_ID, .name = inside.user.name};
    json_put_text(arena, json_get(job, "metadata"), "name", instance->name);
    json_put_text(arena, pod, "hostname", instance->name);
    json_put_text(arena, json_get(about, "annotations"), "qodersbx/passwd",
                  plan_passwd(arena, &inside, "root:x:0:0::/root:/bin/sh\n"));
    json_put_text(arena, json_get(about, "annotations"), "qodersbx/group",
                  plan_group(arena, &inside, "root:x:0:\n"));
    put_place(arena, &inside.settings->kubernetes, pod);
    put_containers(instance, pod);
    put_folders(instance, pod);
    if (inside.settings->network.mode != NETWORK_FULL)
        close_network(arena, json_get(about, "labels"), pod);
    instance->setup.passes_environment = true;
    instance->setup.engine_settings = "what the cluster's admission webhooks add to pods";
    /* The folder that a volume makes is root's. */
    strings_add(arena, &instance->setup.environment, "GIT_CONFIG_PARAMETERS='safe.directory=*'");
    return job;
}

/* The cluster adds labels of its own, whose values we do not know. */
static bool may_hold(const struct json *labels, const char *key, const char *test,
                     const struct json *values)
{
    const char *value = json_get_text(labels, key);
    bool is_listed = value && text_equal(json_text(values), value);
    JSON_EACH (each, values)
        is_listed |= value && text_equal(json_text(each), value);
    if (text_ends_with(key, "job-name") || text_ends_with(key, "controller-uid"))
        return text_equal(test, "Exists") || text_equal(test, "NotIn");
    return text_equal(test, "In")      ? is_listed
           : text_equal(test, "NotIn") ? !is_listed
                                       : !value == text_equal(test, "DoesNotExist");
}

const char *pod_spec_find_opener(const struct json *job, const struct json *policies)
{
    const struct json *labels = json_get(json_get(template_of(job), "metadata"), "labels");
    JSON_EACH (policy, json_get(policies, "items")) {
        const struct json *spec = json_get(policy, "spec");
        const struct json *selector = json_get(spec, "podSelector");
        bool opens = json_first(json_get(spec, "egress")) || json_first(json_get(spec, "ingress"));
        JSON_EACH (label, json_get(selector, "matchLabels"))
            opens &= may_hold(labels, label->key ?: "", "In", label);
        JSON_EACH (test, json_get(selector, "matchExpressions"))
            opens &= may_hold(labels, json_get_text(test, "key") ?: "",
                              json_get_text(test, "operator"), json_get(test, "values"));
        if (opens)
            return json_get_text(json_get(policy, "metadata"), "name") ?: "";
    }
    return NULL;
}
