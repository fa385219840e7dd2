#include "runtimes/docker/lease.h"

#include "base/clock.h"
#include "runtimes/container/remover.h"

#include <poll.h>

/* The watcher's news. With none, the request to create may still be on its way. */
enum { NEWS_CREATED = 'c', NEWS_GONE = 'g' };
enum { GRACE_MS = 1000, PAUSE_MS = 200, KEEP_TRYING_MS = 30 * 1000 };

/* The reply's status. Its anonymous volumes go too. */
static long remove_container(struct api *api, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    struct api_request request = {.method = "DELETE",
                                  .path = arena_format(&arena, "/containers/%s?force=1&v=1", name)};
    struct api_reply reply;
    struct error error;
    api_call(api, &arena, &request, &reply, &error);
    return reply.status;
}

static bool is_gone(long status, bool was_created)
{
    return status / 100 == 2 || (status == API_NOT_FOUND && was_created);
}

static void await_removal(struct api *api, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    struct api_request request = {
        .method = "POST",
        .path = arena_format(&arena, "/containers/%s/wait?condition=removed", name),
        .patience_ms = GRACE_MS};
    struct error error;
    api_call(api, &arena, &request, NULL, &error);
}

static void see_container_off(struct api *api, const char *name, char news)
{
    if (news == NEWS_CREATED)
        await_removal(api, name);
    uint64_t deadline = clock_ms() + KEEP_TRYING_MS;
    while (!is_gone(remove_container(api, name), news == NEWS_CREATED) && clock_ms() < deadline &&
           access(api->socket, F_OK) == 0)
        poll(NULL, 0, PAUSE_MS);
}

static void remove_named_volumes(struct api *api, const struct json *spec)
{
    AUTO_ARENA struct arena arena = {0};
    JSON_EACH (mount, json_get(json_get(spec, "HostConfig"), "Mounts")) {
        if (!text_equal(json_text(json_get(mount, "Type")), "volume"))
            continue;
        struct api_request request = {
            .method = "DELETE",
            .path = arena_format(&arena, "/volumes/%s", json_text(json_get(mount, "Source")))};
        struct api_reply reply;
        struct error error;
        /* The daemon lets go of it a moment after the container is gone. */
        for (int waited = 0; !api_call(api, &arena, &request, &reply, &error) &&
                             reply.status == API_CONFLICT && waited < KEEP_TRYING_MS;
             waited += PAUSE_MS)
            poll(NULL, 0, PAUSE_MS);
    }
}

static void watch(void *context)
{
    const struct lease *lease = context;
    struct api api = *lease->api;
    api.handle = NULL; /* its connection is the owner's */
    char news = remover_await_owner();
    if (news != NEWS_GONE)
        see_container_off(&api, lease->name, news);
    remove_named_volumes(&api, lease->spec);
}

bool lease_create(struct lease *lease, struct api *api, const char *name, const struct json *spec,
                  struct error *error)
{
    *lease = (struct lease){.api = api, .name = name, .spec = spec};
    lease->lifeline = remover_start(watch, lease, NULL, 0, error);
    if (lease->lifeline < 0)
        return false;
    AUTO_ARENA struct arena arena = {0};
    struct api_request request = {.method = "POST",
                                  .path = arena_format(&arena, "/containers/create?name=%s", name),
                                  .body = spec,
                                  .patience_ms = API_SLOW_MS};
    struct api_reply reply;
    if (api_call(api, &arena, &request, &reply, error)) {
        remover_tell(lease->lifeline, NEWS_CREATED);
        return true;
    }
    if (reply.status >= 300)
        remover_tell(lease->lifeline, NEWS_GONE);
    lease_release(lease);
    return error_wrap(error, "cannot create a container");
}

void lease_cancel(struct lease *lease)
{
    if (is_gone(remove_container(lease->api, lease->name), true))
        remover_tell(lease->lifeline, NEWS_GONE);
    lease_release(lease);
}

void lease_release(struct lease *lease)
{
    fd_close(&lease->lifeline);
}
