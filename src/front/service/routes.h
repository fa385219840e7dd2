/* One request under /v1, from a user who has logged in. It gets a process of its own. */
#pragma once

#include "formats/json.h"
#include "front/cli/options.h"

struct service {
    struct strings options; /* the shared ones that serve was given, for each request's settings */
    struct strings folders; /* absolute */
    struct strings commands;
    struct audit_settings audit;
};

struct api_call {
    struct arena *arena;
    const struct service *service;
    const char *user;
    const char *method;
    const char *path;
    const char *folder; /* of the query, or NULL */
    const struct buffer *body;

    struct invocation invocation; /* once the folder is admitted */
    const char *real_folder;
    const char *session;
    unsigned status;
    struct json *reply;
};

/* Sets the status and the reply, and logs what changes anything or is refused. */
void api_answer(struct api_call *call);

/* For api_bundle.c. Those that return false have set the answer. */
bool api_refuse(struct api_call *call, unsigned status, const char *format, ...) PRINTF_LIKE(3, 4);
bool api_admit_folder(struct api_call *call, const char *folder);
struct landing;
/* `outdated` is the status for LANDING_OUTDATED. */
void api_land(struct api_call *call, struct landing *landing, const unsigned *outdated);
void api_post_bundle(struct api_call *call);
