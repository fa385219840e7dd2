#include "runtimes/docker/lease.h"

#include "base/clock.h"
#include "runtimes/container/remover.h"
#include "runtimes/docker/far_daemon.h"

#include <poll.h>

/* What the remover is told. Until then, the request to create may still be on its way. */
enum { STATE_CREATED = 'c', STATE_GONE = 'g' };
enum { GRACE_MS = 1000, ENDS_MS = 5000, PAUSE_MS = 200, KEEP_TRYING_MS = 30 * 1000 };

/* The reply's status. Its anonymous volumes go too. */
static long remove_container(struct api *api, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    return api_try(api, &arena, "DELETE", arena_format(&arena, "/containers/%s?force=1&v=1", name))
        .status;
}

static bool is_gone(long status, bool was_created)
{
    return status / 100 == 2 || (status == API_NOT_FOUND && was_created);
}

static void await_state(struct api *api, const char *name, const char *state, unsigned most_ms)
{
    AUTO_ARENA struct arena arena = {0};
    struct api_request request = {
        .method = "POST",
        .path = arena_format(&arena, "/containers/%s/wait?condition=%s", name, state),
        .timeout_ms = most_ms};
    struct error error;
    api_call(api, &arena, &request, NULL, &error);
}

static void ensure_removed(struct api *api, const char *name, char state)
{
    if (state == STATE_CREATED)
        await_state(api, name, "removed", GRACE_MS);
    uint64_t deadline = clock_ms() + KEEP_TRYING_MS;
    while (!is_gone(remove_container(api, name), state == STATE_CREATED) && clock_ms() < deadline &&
           (far_daemon_is(api->socket) || access(api->socket, F_OK) == 0))
        poll(NULL, 0, PAUSE_MS);
}

static void remove_named_volumes(struct api *api, const struct json *spec)
{
    AUTO_ARENA struct arena arena = {0};
    JSON_EACH (mount, json_get(json_get(spec, "HostConfig"), "Mounts")) {
        if (!text_equal(json_get_text(mount, "Type"), "volume") || !json_get(mount, "Source"))
            continue;
        const char *path = arena_format(&arena, "/volumes/%s", json_get_text(mount, "Source"));
        /* The daemon lets go of it a moment after the container is gone. */
        for (int waited = 0;
             api_try(api, &arena, "DELETE", path).status == API_CONFLICT && waited < KEEP_TRYING_MS;
             waited += PAUSE_MS)
            poll(NULL, 0, PAUSE_MS);
    }
}

static void remove_at_end(void *context)
{
    const struct lease *lease = context;
    struct api api = *lease->api;
    api.handle = NULL; /* its connection is the owner's */
    char state = remover_await_owner();
    if (state != STATE_GONE)
        ensure_removed(&api, lease->name, state);
    remove_named_volumes(&api, lease->spec);
}

bool lease_create(struct lease *lease, struct api *api, const char *name, const struct json *spec,
                  struct error *error)
{
    *lease = (struct lease){.api = api, .name = name, .spec = spec};
    lease->remover = remover_start(remove_at_end, lease, NULL, 0, error);
    if (lease->remover < 0)
        return false;
    AUTO_ARENA struct arena arena = {0};
    struct api_request request = {.method = "POST",
                                  .path = arena_format(&arena, "/containers/create?name=%s", name),
                                  .body = spec,
                                  .timeout_ms = API_SLOW_MS};
    struct api_reply reply;
    if (api_call(api, &arena, &request, &reply, error)) {
        remover_tell(lease->remover, STATE_CREATED);
        return true;
    }
    if (reply.status >= 300)
        remover_tell(lease->remover, STATE_GONE);
    lease_release(lease);
    return error_wrap(error, "cannot create a container");
}

void lease_cancel(struct lease *lease)
{
    if (is_gone(remove_container(lease->api, lease->name), true))
        remover_tell(lease->remover, STATE_GONE);
    lease_release(lease);
}

void lease_await_end(const struct lease *lease)
{
    await_state(lease->api, lease->name, "not-running", ENDS_MS);
}

void lease_release(struct lease *lease)
{
    fd_close(&lease->remover);
}
