/* The part of Docker's image store that prune and `image remove` use. */
#include "runtimes/container/container.h"
#include "runtimes/docker/docker_images.h"

static bool ask_to_delete(struct image_store *store, const char *kind, const char *name,
                          const char *query, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct api_request request = {
        .method = "DELETE",
        .path = arena_format(&arena, "/%s/%s%s", kind, api_escape(&arena, name), query),
        .timeout_ms = API_SLOW_MS};
    struct api_reply reply;
    return api_call(&((struct docker_images *)store)->api, &arena, &request, &reply, error) ||
           reply.status == API_NOT_FOUND;
}

static bool remove_image(struct image_store *store, const char *reference, struct error *error)
{
    return ask_to_delete(store, "images", reference, "", error);
}

static bool remove_container(struct image_store *store, const char *name, struct error *error)
{
    return ask_to_delete(store, "containers", name, "?v=1", error);
}

static bool remove_network(struct image_store *store, struct error *error)
{
    return ask_to_delete(store, "networks", ISOLATION_NETWORK, "", error);
}

static const struct json *list_containers(struct image_store *store, struct arena *arena,
                                          struct error *error)
{
    struct api_request request = {.path = "/containers/json?all=1", .timeout_ms = API_SLOW_MS};
    struct api_reply reply;
    if (!api_call(&((struct docker_images *)store)->api, arena, &request, &reply, error))
        return NULL;
    return reply.body ? reply.body : json_new(arena, JSON_ARRAY);
}

static const char *find_network(struct image_store *store)
{
    AUTO_ARENA struct arena arena = {0};
    const struct json *network =
        api_try(&((struct docker_images *)store)->api, &arena, NULL, "/networks/" ISOLATION_NETWORK)
            .body;
    return json_get(json_get(network, "Labels"), CONTAINER_LABEL) ? ISOLATION_NETWORK : NULL;
}

void docker_removal_offer(struct image_store *store)
{
    store->remove = remove_image;
    store->list_containers = list_containers;
    store->remove_container = remove_container;
    store->find_network = find_network;
    store->remove_network = remove_network;
}
