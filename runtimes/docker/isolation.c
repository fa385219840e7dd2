/* The internal network that stands for "off" on Docker, shared by every sandbox. */
#include "runtimes/container/container.h"
#include "runtimes/docker/api.h"

#include <poll.h>

#define NAME ISOLATION_NETWORK

enum { TRIES = 30, PAUSE_MS = 100 };

static const struct {
    const char *name;
    const char *value;
} options[] = {
    /* The host gets no address on the bridge, and sandboxes cannot reach each other. */
    {"com.docker.network.bridge.inhibit_ipv4", "true"},
    {"com.docker.network.bridge.enable_icc", "false"},
    /* Older daemons let racing requests make two networks of one name, but never of one bridge. */
    {"com.docker.network.bridge.name", "qodersbx0"},
};

static bool create(struct api *api, struct arena *arena, struct error *error)
{
    struct json *body = json_new(arena, JSON_OBJECT);
    json_put_text(arena, body, "Name", NAME);
    json_put_text(arena, body, "Driver", "bridge");
    json_put_bool(arena, body, "CheckDuplicate", true);
    json_put_bool(arena, body, "Internal", true);
    json_put_bool(arena, body, "EnableIPv6", false);
    json_put_text(arena, json_put_object(arena, body, "Labels"), CONTAINER_LABEL, "1");
    struct json *chosen = json_put_object(arena, body, "Options");
    for (size_t i = 0; i < COUNT_OF(options); i++)
        json_put_text(arena, chosen, options[i].name, options[i].value);
    struct api_request request = {
        .method = "POST", .path = "/networks/create", .body = body, .timeout_ms = API_SLOW_MS};
    return api_call(api, arena, &request, NULL, error);
}

/* NULL if the network is as create() makes it. */
static const char *find_flaw(struct arena *arena, const struct json *network)
{
    if (!json_is_true(json_get(network, "Internal")))
        return "is not internal";
    if (!text_equal(json_get_text(network, "Driver"), "bridge"))
        return "is not a bridge";
    if (json_is_true(json_get(network, "EnableIPv6")))
        return "has IPv6";
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (!text_equal(json_get_text(json_get(network, "Options"), options[i].name),
                        options[i].value))
            return arena_format(arena, "lacks %s=%s", options[i].name, options[i].value);
    if (!json_get(json_get(network, "Labels"), CONTAINER_LABEL))
        return "was not made by qodersbx";
    return json_get_text(network, "Id") ? NULL : "has no id";
}

static bool inspect(struct api *api, struct arena *arena, struct api_reply *reply,
                    struct error *error)
{
    return api_call(api, arena, &(struct api_request){.path = "/networks/" NAME}, reply, error);
}

static bool find_or_create(struct api *api, struct arena *arena, struct api_reply *reply,
                           struct error *error)
{
    if (inspect(api, arena, reply, error))
        return true;
    if (reply->status != API_NOT_FOUND)
        return false;
    if (create(api, arena, error))
        return inspect(api, arena, reply, error);
    /* Another run may be making it just now. */
    struct error later;
    for (int tries = 0; tries < TRIES && reply->status == API_NOT_FOUND; tries++) {
        poll(NULL, 0, PAUSE_MS);
        if (inspect(api, arena, reply, &later))
            return true;
    }
    return false;
}

const char *isolation_network(struct api *api, struct arena *arena, struct error *error)
{
    struct api_reply reply;
    if (!find_or_create(api, arena, &reply, error)) {
        error_wrap(error, "cannot set up the Docker network " NAME);
        error_hint(error, "--network none needs no such network");
        return NULL;
    }
    const char *flaw = find_flaw(arena, reply.body);
    if (!flaw)
        return json_get_text(reply.body, "Id");
    error_set(error, "the Docker network " NAME " %s; remove it with `docker network rm " NAME "`",
              flaw);
    return NULL;
}
