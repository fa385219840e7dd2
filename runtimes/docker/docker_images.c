#include "runtimes/docker/docker_images.h"

#include "base/event.h"
#include "formats/base64.h"
#include "runtimes/container/container.h"
#include "runtimes/docker/build_trace.h"
#include "runtimes/docker/lease.h"
#include "runtimes/image/recipe.h"

#include <string.h>

enum { LAYER_LIMIT = 256 };

static struct api *api_of(struct image_store *store)
{
    return &((struct docker_images *)store)->api;
}

static bool inspect(struct image_store *store, struct arena *arena, const char *reference,
                    const struct json **found, struct error *error)
{
    struct api_request request = {
        .path = arena_format(arena, "/images/%s/json", api_escape(arena, reference))};
    struct api_reply reply;
    bool answered = api_call(api_of(store), arena, &request, &reply, error);
    *found = reply.body;
    return answered || reply.status == API_NOT_FOUND ||
           error_wrap(error, "cannot look up the image %s", reference);
}

struct docker_image_layer {
    const char *id;
    uint64_t done;
    uint64_t size;
};

struct download {
    struct arena *arena;
    const char *label;
    VECTOR(struct docker_image_layer) layers;
};

static void note_layer(struct download *download, const char *id, const struct json *event)
{
    const char *status = json_get_text(event, "status");
    const struct json *detail = json_get(event, "progressDetail");
    struct docker_image_layer *layer = NULL;
    EACH (known, &download->layers)
        if (text_equal(known->id, id))
            layer = known;
    if (text_equal(status, "Download complete") && layer)
        layer->done = layer->size;
    if (!text_equal(status, "Downloading") || (!layer && download->layers.count == LAYER_LIMIT))
        return;
    if (!layer) {
        PUSH(download->arena, &download->layers,
             (struct docker_image_layer){.id = arena_copy(download->arena, id)});
        layer = &download->layers.items[download->layers.count - 1];
    }
    layer->done = (uint64_t)LARGER(json_number(json_get(detail, "current"), 0), 0);
    layer->size = (uint64_t)LARGER(json_number(json_get(detail, "total"), 0), 0);
}

static void on_download(void *context, const struct json *event)
{
    struct download *download = context;
    const char *id = json_get_text(event, "id");
    if (id)
        note_layer(download, id, event);
    uint64_t done = 0;
    uint64_t total = 0;
    EACH (layer, &download->layers) {
        done += layer->done;
        total += layer->size;
    }
    event_progress(download->label, done, total);
}

static const char *login_header(struct arena *arena, const struct registry_login *login)
{
    if (!login->user && !login->token)
        return NULL;
    struct json *fields = json_new(arena, JSON_OBJECT);
    json_put_text(arena, fields, "serveraddress", login->server);
    json_put_text(arena, fields, "username", login->user);
    json_put_text(arena, fields, "password", login->password);
    json_put_text(arena, fields, "identitytoken", login->token);
    AUTO_BUFFER struct buffer text = {0};
    json_write(fields, JSON_ONE_LINE, &text);
    char *encoded = base64_encode(arena, text.bytes, text.length);
    return arena_format(arena, "X-Registry-Auth: %s",
                        text_exchange(text_exchange(encoded, '+', '-'), '/', '_'));
}

static bool pull(struct image_store *store, const char *reference,
                 const struct registry_login *login, bool fails_fast, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct download download = {.arena = &arena, .label = reference};
    /* With neither a tag nor a digest, Docker would pull every tag. */
    const char *last = strrchr(reference, '/');
    bool is_whole = strchr(last ? last : reference, ':');
    struct api_request request = {
        .method = "POST",
        .path = arena_format(&arena, "/images/create?fromImage=%s%s", api_escape(&arena, reference),
                             is_whole ? "" : "&tag=latest"),
        .header = login_header(&arena, login),
        .timeout_ms = BUILD_LOG_PULL_MS,
        .first_timeout_ms = fails_fast ? BUILD_LOG_FAST_PULL_MS : API_SLOW_MS,
        .event = on_download,
        .context = &download};
    if (api_call(api_of(store), &arena, &request, NULL, error))
        return true;
    return error->code == ETIMEDOUT ? error_set(error, "the registry does not answer") : false;
}

static bool can_pull(struct image_store *store, const char *reference)
{
    AUTO_ARENA struct arena arena = {0};
    struct error error;
    struct api_request request = {
        .path = arena_format(&arena, "/distribution/%s/json", api_escape(&arena, reference)),
        .timeout_ms = BUILD_LOG_FAST_PULL_MS};
    return api_call(api_of(store), &arena, &request, NULL, &error);
}

static void on_build_event(void *trace, const struct json *event)
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (text_equal(json_get_text(event, "id"), "moby.buildkit.trace") &&
        base64_decode(json_get_text(event, "aux") ?: "", &bytes))
        build_trace_add(trace, bytes.bytes, bytes.length);
}

static const char *proxy_arguments(struct arena *arena, const char *socket)
{
    struct strings proxies = docker_config_proxies(arena, arena_format(arena, "unix://%s", socket));
    struct json *arguments = json_new(arena, JSON_OBJECT);
    EACH (entry, &proxies) {
        char *value = arena_copy(arena, *entry);
        const char *name = strsep(&value, "=");
        json_put_text(arena, arguments, name, value);
    }
    return api_escape_json(arena, arguments);
}

/* Version 2 is the daemon's own BuildKit, so no docker command or plugin is needed. */
static bool build(struct image_store *store, const struct image_store_build *job,
                  struct error *error)
{
    if (build_command_is_needed(api_of(store)))
        return build_command_run(api_of(store), job, error);
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUILD_LOG struct build_log log = {0};
    struct build_trace trace = {.arena = &arena, .log = &log};
    struct json *labels = json_new(&arena, JSON_OBJECT);
    json_put_text(&arena, labels, IMAGE_STORE_LABEL, job->kind);
    struct api_request request = {
        .method = "POST",
        .path = arena_format(&arena, "/build?version=2&dockerfile=%s&t=%s&labels=%s&buildargs=%s",
                             api_escape(&arena, RECIPE_FILE), api_escape(&arena, job->tag),
                             api_escape_json(&arena, labels),
                             proxy_arguments(&arena, api_of(store)->socket)),
        .tar = &job->context,
        .timeout_ms = BUILD_LOG_BUILD_MS,
        .first_timeout_ms = API_SLOW_MS,
        .event = on_build_event,
        .context = &trace};
    return api_call(api_of(store), &arena, &request, NULL, error) || build_log_explain(&log, error);
}

static void on_import(UNUSED void *context, UNUSED const struct json *event)
{
    event_progress("importing", 0, 0);
}

static bool import(struct image_store *store, const char *tag, const char *kind, int root,
                   struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const char *label = arena_format(&arena, "LABEL " IMAGE_STORE_LABEL "=%s", kind);
    struct api_request request = {
        .method = "POST",
        .path = arena_format(&arena, "/images/create?fromSrc=-&repo=%s&changes=%s",
                             api_escape(&arena, tag), api_escape(&arena, label)),
        .tar = &root,
        .timeout_ms = BUILD_LOG_PULL_MS,
        .event = on_import};
    return api_call(api_of(store), &arena, &request, NULL, error);
}

static const struct json *list(struct image_store *store, struct arena *arena, struct error *error)
{
    struct json *filters = json_new(arena, JSON_OBJECT);
    json_put_text(arena, json_put_array(arena, filters, "label"), NULL, IMAGE_STORE_LABEL);
    struct api_request request = {
        .path = arena_format(arena, "/images/json?filters=%s", api_escape_json(arena, filters)),
        .timeout_ms = API_SLOW_MS};
    struct api_reply reply;
    if (!api_call(api_of(store), arena, &request, &reply, error))
        return NULL;
    return reply.body ? reply.body : json_new(arena, JSON_ARRAY);
}

/* Through a container that is never started. */
static bool fetch(struct image_store *store, const char *id, struct image_store_file *files,
                  size_t count, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct json *spec = json_new(&arena, JSON_OBJECT);
    json_put_text(&arena, spec, "Image", arena_format(&arena, "sha256:%s", id));
    json_put_text(&arena, json_put_array(&arena, spec, "Entrypoint"), NULL, PLAN_INIT);
    json_put_text(&arena, json_put_object(&arena, spec, "Labels"), CONTAINER_LABEL, "1");
    json_put_text(&arena, json_put_object(&arena, spec, "HostConfig"), "NetworkMode", "none");
    struct lease reader;
    if (!lease_create(&reader, api_of(store), image_store_reader_name(&arena), spec, error))
        return false;
    bool good = true;
    for (size_t i = 0; good && i < count; i++) {
        struct api_request request = {.path = arena_format(&arena, "/containers/%s/archive?path=%s",
                                                           reader.name,
                                                           api_escape(&arena, files[i].path)),
                                      .timeout_ms = API_SLOW_MS,
                                      .bytes = &files[i].tar};
        struct api_reply reply;
        good = api_call(api_of(store), &arena, &request, &reply, error) ||
               reply.status == API_NOT_FOUND;
    }
    lease_cancel(&reader);
    return good;
}

static void close_store(struct image_store *store)
{
    api_close(api_of(store));
}

bool docker_images_open(struct docker_images *images, const char *socket, struct error *error)
{
    *images = (struct docker_images){.store = {.engine = "docker",
                                               .uses_frontends = true,
                                               .inspect = inspect,
                                               .pull = pull,
                                               .can_pull = can_pull,
                                               .build = build,
                                               .import = import,
                                               .list = list,
                                               .fetch = fetch,
                                               .close = close_store},
                                     .api = {.socket = socket}};
    docker_removal_offer(&images->store);
    if (api_agree(&images->api, error))
        return true;
    api_close(&images->api);
    return false;
}
