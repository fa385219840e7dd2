/* What has become of a job's pod, in the cluster's own words. */
#pragma once

#include "runtimes/kubernetes/kubectl.h"

struct pod_status {
    const char *name;    /* NULL while there is none */
    const char *node;    /* its address */
    const char *trouble; /* why it does not run, or NULL */
    bool is_running;
    bool is_hopeless;
};

bool pod_status_read(struct arena *arena, const struct kubectl *kubectl, const char *job,
                     struct pod_status *status, struct error *error);
/* Waits until it runs. */
bool pod_status_await(struct arena *arena, const struct kubectl *kubectl, const char *job,
                      uint64_t timeout_ms, struct pod_status *status, struct error *error);
