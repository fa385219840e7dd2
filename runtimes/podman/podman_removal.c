/* The part of Podman's image store that prune and `image remove` use. */
#include "runtimes/podman/podman_images.h"

#include <string.h>

static const char *ask(struct image_store *store, struct arena *arena, const char *const *words,
                       struct error *error)
{
    return podman_command_ask(&((struct podman_images *)store)->command, arena, words, error);
}

static bool remove_image(struct image_store *store, const char *reference, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    return ask(store, &arena, PODMAN_WORDS("rmi", "--", reference), error);
}

static bool remove_container(struct image_store *store, const char *name, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    return ask(store, &arena, PODMAN_WORDS("rm", "--volumes", "--ignore", "--", name), error);
}

/* The external ones are those of builds. */
static const struct json *list_containers(struct image_store *store, struct arena *arena,
                                          struct error *error)
{
    const char *text =
        ask(store, arena, PODMAN_WORDS("ps", "--all", "--external", "--format=json"), error);
    return text ? json_parse(arena, text, strlen(text), error) : NULL;
}

void podman_removal_offer(struct image_store *store)
{
    store->remove = remove_image;
    store->list_containers = list_containers;
    store->remove_container = remove_container;
}
