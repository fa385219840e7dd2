#include "runtimes/kubernetes/pod_status.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/units.h"

#include <poll.h>
#include <string.h>

enum { FIRST_PAUSE_MS = 400, LONGEST_PAUSE_MS = 5000, EVENTS_AFTER_MS = 3000 };

static const char *words_of(struct arena *arena, const struct json *state)
{
    const char *reason = json_get_text(state, "reason");
    const char *message = json_get_text(state, "message");
    return reason && message ? arena_format(arena, "%s: %.800s", reason, text_trim(arena, message))
                             : reason ?: message;
}

static void read_containers(struct arena *arena, const struct json *all, struct pod_status *status)
{
    size_t running = 0;
    JSON_EACH (container, json_get(all, "containerStatuses")) {
        const struct json *state = json_get(container, "state");
        const struct json *ended = json_get(state, "terminated");
        const char *waits = json_get_text(json_get(state, "waiting"), "reason");
        running += json_get(state, "running") != NULL;
        if (!ended && (!waits || text_equal(waits, "ContainerCreating") ||
                       text_equal(waits, "PodInitializing")))
            continue;
        status->is_hopeless = true;
        if (!status->trouble && !text_equal(json_get_text(ended, "reason"), "Completed"))
            status->trouble = words_of(arena, json_first(state));
    }
    status->is_running = running >= 2 && !status->is_hopeless;
}

bool pod_status_read(struct arena *arena, const struct kubectl *kubectl, const char *job,
                     struct pod_status *status, struct error *error)
{
    const struct json *pods = kubectl_run(
        arena, kubectl,
        KUBECTL_WORDS("get", "pods", "-ojson", arena_format(arena, "-ljob-name=%s", job)), NULL,
        error);
    const struct json *pod = json_first(json_get(pods, "items"));
    const struct json *all = json_get(pod, "status");
    *status = (struct pod_status){.name = json_get_text(json_get(pod, "metadata"), "name"),
                                  .node = json_get_text(all, "hostIP"),
                                  .trouble = words_of(arena, all)};
    status->is_hopeless = text_equal(json_get_text(all, "phase"), "Failed");
    JSON_EACH (condition, json_get(all, "conditions"))
        if (text_equal(json_get_text(condition, "type"), "DisruptionTarget") ||
            text_equal(json_get_text(condition, "reason"), "Unschedulable"))
            status->trouble = status->trouble ?: words_of(arena, condition);
    read_containers(arena, all, status);
    return pods;
}

/* Only an event says why a job has no pod, or a pod no sandbox. A full quota may have room later.
 */
static void read_events(struct arena *arena, const struct kubectl *kubectl, const char *job,
                        struct pod_status *status)
{
    struct error ignored;
    const char *filter = arena_format(arena, "--field-selector=type=Warning,involvedObject.name=%s",
                                      status->name ?: job);
    JSON_EACH (event, json_get(kubectl_run(arena, kubectl,
                                           KUBECTL_WORDS("get", "events", "-ojson", filter), NULL,
                                           &ignored),
                               "items"))
        status->trouble = words_of(arena, event);
    status->is_hopeless =
        !status->name && status->trouble && !strstr(status->trouble, "exceeded quota");
}

bool pod_status_await(struct arena *arena, const struct kubectl *kubectl, const char *job,
                      uint64_t timeout_ms, struct pod_status *status, struct error *error)
{
    uint64_t started = clock_ms();
    bool has_told = false;
    for (uint64_t waited = 0;; waited = clock_ms() - started) {
        event_progress("starting a pod", 0, 0);
        poll(NULL, 0, (int)SMALLER(FIRST_PAUSE_MS + waited / 10, (uint64_t)LONGEST_PAUSE_MS));
        bool is_read = pod_status_read(arena, kubectl, job, status, error);
        bool is_late = waited > timeout_ms;
        if (is_read && !status->is_running && !status->trouble &&
            (is_late || (!status->name && waited > EVENTS_AFTER_MS)))
            read_events(arena, kubectl, job, status);
        if (!is_read || status->is_running || status->is_hopeless || is_late) {
            event_progress_end();
            if (!is_read || status->is_running)
                return is_read;
            break;
        }
        if (status->trouble && !has_told)
            event_notice("the pod waits: %s", status->trouble);
        has_told |= status->trouble != NULL;
    }
    error_set(error, "the pod did not start: %s", status->trouble ?: "the cluster gives no reason");
    return !status->is_hopeless && error_hint(error, "qodersbx.kubernetes.startTimeout is %s",
                                              units_time(arena, timeout_ms));
}
