/* A pod for each sandbox. See guest/init/door.h for how init gets in. */
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "guest/init/door.h"
#include "runtimes/container/remover.h"
#include "runtimes/kubernetes/pod_spec.h"
#include "runtimes/kubernetes/pod_status.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum { DOOR_MS = 120000, MAX_INIT = 64 << 20, KUBECTL_ENDS_MS = 50, LOOKS_FOR_REASON = 5 };

#define REMEDIES                                                                               \
    "use a cluster whose network plugin enforces NetworkPolicy, such as Calico or Cilium; or " \
    "accept an open network with --network full"

struct pod {
    struct kubectl kubectl;
    const char *job;
    int remover;
    pid_t door; /* kubectl exec */
};

static bool is_remote(UNUSED struct arena *arena, UNUSED const struct settings *settings)
{
    return true;
}

static void probe(struct arena *arena, const struct settings *settings, struct probe *probe)
{
    struct kubectl *kubectl = probe->found = arena_alloc(arena, sizeof *kubectl);
    probe->enforces =
        ENFORCES_MEMORY | ENFORCES_CPUS | ENFORCES_PIDS; /* the last is refused here */
    if (!settings->may_travel || !text_equal(settings->backend.value, "kubernetes"))
        probe->detail = "only --backend kubernetes sends the project to a cluster";
    else if (!kubectl_find(arena, settings, kubectl))
        probe->detail = "kubernetes needs kubectl, which is not installed";
    else if (!settings->image.value || text_equal(settings->image.value, SETTINGS_HOST_IMAGE))
        probe->detail = "kubernetes needs an image that the cluster can pull; name it with --image";
    else if (settings->limits.pids)
        probe->detail = "kubernetes cannot enforce --pids; the kubelet's podPidsLimit does that";
    else
        *probe = (struct probe){PROBE_PRESENT, "through kubectl", probe->enforces, kubectl};
}

/* Where we may not make ours, the namespace may have a policy of its own: the porter finds out. */
static bool close_network(struct arena *arena, const struct pod *pod, const struct json *job,
                          struct error *error)
{
    const struct json *ours = pod_spec_policy(arena);
    const struct json *policies = kubectl_run(
        arena, &pod->kubectl, KUBECTL_WORDS("get", "networkpolicies", "-ojson"), NULL, error);
    const char *opener = pod_spec_find_opener(job, policies);
    bool is_there = false;
    if (opener)
        return error_set(error,
                         "the namespace's NetworkPolicy %s would open the pod's network; have it "
                         "leave out the label qodersbx/network=closed, use another namespace, or "
                         "accept that with --network full",
                         opener);
    JSON_EACH (policy, json_get(policies, "items"))
        is_there |= text_equal(json_get_text(json_get(policy, "metadata"), "name"),
                               json_get_text(json_get(ours, "metadata"), "name"));
    if (policies && !is_there)
        kubectl_run(arena, &pod->kubectl, KUBECTL_WORDS("create", "-f-"), ours, error);
    return policies;
}

/* If this never comes, init ends by itself, and the cluster removes the job. */
static void remove_at_end(void *context)
{
    const struct pod *pod = context;
    AUTO_ARENA struct arena arena = {0};
    struct error ignored;
    remover_await_owner();
    kubectl_run(&arena, &pod->kubectl,
                KUBECTL_WORDS("delete", "job", pod->job, "--wait=false", "--ignore-not-found"),
                NULL, &ignored);
}

/* The node's kubelet and the cluster's API answer wherever no policy is enforced. */
static const char *porter_script(struct arena *arena, size_t size, const char *node)
{
    const char *closed = node ? arena_format(arena,
                                             "%s 10250 %s 22 ${KUBERNETES_SERVICE_HOST:+"
                                             "$KUBERNETES_SERVICE_HOST $KUBERNETES_SERVICE_PORT}",
                                             text_quote(arena, node), text_quote(arena, node))
                              : "";
    return arena_format(arena,
                        "head -c %zu > " PLAN_FAR_INIT " && chmod 555 " PLAN_FAR_INIT
                        " && exec " PLAN_FAR_INIT " " DOOR_PORTER_OPTION " %s",
                        size, closed);
}

/* Nothing may follow init until the porter has answered, since `head` may read ahead. */
static bool send_init(int socket, const char *bytes, size_t length)
{
    uint64_t deadline = clock_ms() + DOOR_MS;
    for (uint64_t now; (now = clock_ms()) < deadline;) {
        struct pollfd door = {.fd = socket, .events = length ? POLLIN | POLLOUT : POLLIN};
        char byte;
        poll(&door, 1, (int)(deadline - now));
        if (door.revents & ~POLLOUT)
            return read(socket, &byte, 1) == 1 && !length;
        ssize_t sent = send(socket, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
        bytes += LARGER(sent, 0L);
        length -= (size_t)LARGER(sent, 0L);
    }
    return false;
}

static bool explain_door(struct arena *arena, struct pod *pod, int errors, struct error *error)
{
    AUTO_BUFFER struct buffer said = {0};
    process_wait(pod->door, KUBECTL_ENDS_MS * 20);
    fcntl(errors, F_SETFL, O_NONBLOCK);
    file_read_fd(errors, sizeof error->text, &said);
    const char *first =
        arena_copy_bytes(arena, buffer_text(&said), strcspn(buffer_text(&said), "\n"));
    if (text_starts_with(first, "the pod can reach"))
        return error_set(error,
                         "refused: the network is not off, since %s: the cluster does not enforce "
                         "our NetworkPolicy, or you may not create it; " REMEDIES,
                         first);
    return error_set(error, "cannot put init into the pod: %s", *first ? first : "no answer");
}

static bool enter(struct instance *instance, struct pod *pod, const struct pod_status *status,
                  struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    bool is_closed = instance->plan->settings->network.mode != NETWORK_FULL;
    size_t size = 0;
    const char *path = runtime_init_path(&arena, error);
    const char *init = path ? file_read(&arena, path, MAX_INIT, &size) : NULL;
    int link[2];
    int errors[2];
    if (is_closed && !status->node)
        return error_set(
            error, "the cluster does not say where the pod is, so its network cannot be tested");
    if (!init || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) < 0 ||
        pipe2(errors, O_CLOEXEC) < 0)
        return path && error_errno(error, "cannot open the way to the pod");
    AUTO_CLOSE int ours = link[0];
    AUTO_CLOSE int said = errors[0];
    pod->door =
        kubectl_start(&pod->kubectl,
                      KUBECTL_WORDS("exec", "-i", "-cdoor", status->name, "--", "sh", "-c",
                                    porter_script(&arena, size, is_closed ? status->node : NULL)),
                      (int[]){link[1], link[1], errors[1]}, error);
    close(link[1]);
    close(errors[1]);
    if (pod->door < 0)
        return false;
    if (!send_init(ours, init, size))
        return explain_door(&arena, pod, said, error);
    instance->link = (struct link){.input = ours, .output = ours};
    instance->errors_fd = fd_take(&said);
    fd_take(&ours);
    return true;
}

static bool start(const struct probe *probe, struct instance *instance, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const struct settings *settings = instance->plan->settings;
    struct pod *pod = instance->state = arena_alloc(instance->arena, sizeof *pod);
    *pod = (struct pod){.kubectl = *(const struct kubectl *)probe->found, .job = instance->name};
    const struct json *job = pod_spec_make(instance);
    struct pod_status status;
    if ((settings->network.mode != NETWORK_FULL && !close_network(&arena, pod, job, error)) ||
        (pod->remover = remover_start(remove_at_end, pod, NULL, 0, error)) < 0)
        return false;
    if (kubectl_run(&arena, &pod->kubectl, KUBECTL_WORDS("create", "-f-", "--validate=false"), job,
                    error) &&
        pod_status_await(&arena, &pod->kubectl, pod->job, settings->kubernetes.start_timeout_ms,
                         &status, error) &&
        enter(instance, pod, &status, error))
        return true;
    fd_close(&pod->remover);
    return false;
}

static void stop(struct instance *instance)
{
    struct pod *pod = instance->state;
    fd_close(&pod->remover);
    process_wait(pod->door, KUBECTL_ENDS_MS);
}

/* The cluster hears of an end a moment after we do. */
static const char *explain_end(struct arena *arena, struct instance *instance)
{
    const struct pod *pod = instance->state;
    const char *reason = NULL;
    struct pod_status status = {.is_running = true};
    struct error error;
    for (int i = 0; !reason && status.is_running && i < LOOKS_FOR_REASON; i++) {
        poll(NULL, 0, i * 500);
        if (pod_status_read(arena, &pod->kubectl, pod->job, &status, &error))
            reason = status.name ? status.trouble : "its pod was evicted or deleted";
    }
    return reason;
}

const struct runtime runtime_kubernetes = {
    .name = "kubernetes",
    .root = ROOT_IMAGE,
    .is_elsewhere = true,
    .probe = probe,
    .start = start,
    .stop = stop,
    .is_remote = is_remote,
    .explain_end = explain_end,
};
