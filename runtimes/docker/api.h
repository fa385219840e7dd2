/* Requests to the Docker Engine API, over one kept-alive connection. */
#pragma once

#include "formats/json.h"

enum { API_QUICK_MS = 10 * 1000, API_SLOW_MS = 60 * 1000 };
enum { API_NOT_FOUND = 404, API_CONFLICT = 409 };

struct api {
    const char *socket; /* a path, or an address for far_daemon.h */
    char version[16];   /* "/v1.41"; empty until api_agree() */
    void *handle;
};

struct api_request {
    const char *method; /* NULL: GET */
    const char *path;
    const char *header; /* one more, as "Name: value" */
    const struct json *body;
    const int *tar; /* a file to send in place of a body */
    /* How long the daemon may be silent; API_QUICK_MS if 0. */
    unsigned timeout_ms;
    unsigned first_timeout_ms; /* before its first byte, where that differs */
    /* Takes each object of a streamed reply. One that reports an error fails the request. */
    void (*event)(void *context, const struct json *event);
    void *context;
    struct buffer *bytes; /* takes a reply that is not JSON */
};

struct api_reply {
    long status;             /* 0 if no whole reply came */
    const struct json *body; /* NULL if it had none */
};

/* Takes the version that the daemon speaks. */
bool api_agree(struct api *api, struct error *error);
/* True for a whole reply with a status of success. `reply` may be NULL. */
bool api_call(struct api *api, struct arena *arena, const struct api_request *request,
              struct api_reply *reply, struct error *error);
/* A request without a body, whose failure is no error: the status tells. */
struct api_reply api_try(struct api *api, struct arena *arena, const char *method,
                         const char *path);
/* Posts to `path` on a connection of its own, and returns that once it is a raw stream, or -1. */
int api_upgrade(const struct api *api, const char *path, struct error *error);
void api_close(struct api *api);
/* For a value in a query. */
const char *api_escape(struct arena *arena, const char *text);
const char *api_escape_json(struct arena *arena, const struct json *value);

/* isolation.c */
#define ISOLATION_NETWORK "qodersbx-internal"
/* Creates it, or checks the one that is there. Returns its id, or NULL. */
const char *isolation_network(struct api *api, struct arena *arena, struct error *error);
