/* What we ask a cluster for, from the templates in config/kubernetes. */
#pragma once

#include "formats/json.h"
#include "runtimes/runtime.h"

/* A job with one pod, since only a job removes itself once it has ended. Completes the setup. */
struct json *pod_spec_make(struct instance *instance);
/* Closes the network of each pod that asks for it by a label. */
struct json *pod_spec_policy(struct arena *arena);
/* The first of the namespace's policies that would open the job's pod again, or NULL. */
const char *pod_spec_find_opener(const struct json *job, const struct json *policies);
