#include "front/disk/holdings.h"

#include "base/clock.h"
#include "base/event.h"
#include "runtimes/container/container.h"
#include "runtimes/image/image_use.h"
#include "runtimes/image/recipe.h"

#include <poll.h>
#include <string.h>

#define NAME_PREFIX "qodersbx-"

/* A younger container that does not run may be one that is about to. */
enum { LEFTOVER_AFTER_S = 60 * 60 };
enum { SETTLE_MS = 2000, PAUSE_MS = 200 };

struct known_use {
    struct image_use use;
    bool is_of_gone;
};

struct known_uses {
    VECTOR(struct known_use);
};

const char *holdings_plain_name(const char *name)
{
    static const char *const hosts[] = {"localhost/", "docker.io/library/"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        const char *rest = text_after(name, hosts[i]);
        if (rest && text_starts_with(rest, NAME_PREFIX) && !strchr(rest, '/'))
            return rest;
    }
    return name;
}

static const char *bare_id(const struct json *object, const char *key)
{
    const char *id = json_get_text(object, key);
    return !id ? "" : text_starts_with(id, "sha256:") ? text_after(id, "sha256:") : id;
}

static time_t time_of_making(const struct json *object)
{
    return (time_t)json_number(json_get(object, "Created"), (double)time(NULL));
}

/* An imported image takes the default's name. */
static bool is_our_name(struct arena *arena, const char *name, const char *kind)
{
    const char *word = text_equal(kind, "imported") ? "default" : kind;
    return text_starts_with(name, arena_format(arena, NAME_PREFIX "%s:", word));
}

static bool is_our_container(const struct json *container)
{
    const char *name = json_text(json_first(json_get(container, "Names")));
    return name && text_starts_with(name + (*name == '/'), NAME_PREFIX) &&
           json_get(json_get(container, "Labels"), CONTAINER_LABEL);
}

static bool is_leftover(const struct json *container)
{
    struct strings ended = {.items = (const char *[]){"created", "exited", "dead"}, .count = 3};
    return is_our_container(container) &&
           strings_contain(&ended, json_get_text(container, "State")) &&
           time(NULL) - time_of_making(container) > LEFTOVER_AFTER_S;
}

/* Returns the ids of the images that are in use. */
static struct strings take_containers(struct arena *arena, const struct json *containers,
                                      struct holdings *holdings)
{
    struct strings used = {0};
    JSON_EACH (container, containers) {
        if (is_leftover(container)) {
            const char *name = json_first(json_get(container, "Names"))->text;
            strings_add(arena, &holdings->leftovers, name + (*name == '/'));
            continue;
        }
        strings_add(arena, &used, bare_id(container, "ImageID"));
        holdings->has_sandboxes |= is_our_container(container);
    }
    return used;
}

static struct known_uses read_uses(struct arena *arena, const struct stored_workspaces *workspaces)
{
    struct known_uses all = {0};
    EACH (workspace, workspaces) {
        struct image_uses uses = image_use_read(arena, workspace->folder);
        EACH (use, &uses)
            PUSH(arena, &all, (struct known_use){*use, workspace->presence == PRESENCE_GONE});
    }
    return all;
}

/* `name` is NULL for an image that has lost its names, as when a second import takes its place. */
static void add_image(struct arena *arena, struct holdings *holdings, struct held_image image,
                      const char *name, const struct known_uses *uses)
{
    image.reference = name ? name : image.id;
    image.name = name ? holdings_plain_name(name) : arena_format(arena, "%.12s", image.id);
    EACH (other, &holdings->images)
        if (text_equal(other->reference, image.reference))
            return; /* Podman lists an image once for each of its names */
    image.is_ours = name && is_our_name(arena, image.name, image.kind);
    bool has_gone_user = false;
    bool has_other_user = false;
    EACH (known, uses) {
        if (!text_equal(known->use.id, image.id))
            continue;
        image.last_used = LARGER(image.last_used, known->use.time);
        image.is_ours |= !name && is_our_name(arena, known->use.reference, image.kind);
        *(known->is_of_gone ? &has_gone_user : &has_other_user) = true;
    }
    image.is_orphan = text_equal(image.kind, "project") && has_gone_user && !has_other_user;
    PUSH(arena, &holdings->images, image);
}

static void take_image(struct arena *arena, struct holdings *holdings, const struct json *listed,
                       const struct strings *used, const struct known_uses *uses)
{
    const char *kind = json_get_text(json_get(listed, "Labels"), IMAGE_STORE_LABEL);
    struct held_image image = {.id = bare_id(listed, "Id"),
                               .kind = kind ? kind : "",
                               .size =
                                   (uint64_t)LARGER(json_number(json_get(listed, "Size"), 0), 0),
                               .last_used = time_of_making(listed),
                               .is_in_use = strings_contain(used, bare_id(listed, "Id"))};
    const struct json *names = json_get(listed, "Names");
    bool is_named = false;
    JSON_EACH (name, names ? names : json_get(listed, "RepoTags")) {
        if (json_text(name) && *name->text != '<') {
            add_image(arena, holdings, image, name->text, uses);
            is_named = true;
        }
    }
    if (!is_named)
        add_image(arena, holdings, image, NULL, uses);
}

/* A project's image may be built on the default, and then needs it again at its next change. */
static void count_use_as_base(struct arena *arena, struct holdings *holdings)
{
    const char *tag = recipe_default_tag(arena);
    time_t last = 0;
    EACH (image, &holdings->images)
        if (image->is_ours && text_equal(image->kind, "project") && !image->is_orphan)
            last = LARGER(last, image->is_in_use ? time(NULL) + 1 : image->last_used);
    EACH (image, &holdings->images)
        if (text_equal(image->name, tag))
            image->last_used = LARGER(image->last_used, last);
}

bool holdings_read(struct arena *arena, struct image_store *store,
                   const struct stored_workspaces *workspaces, struct holdings *holdings,
                   struct error *error)
{
    *holdings = (struct holdings){.store = store};
    const struct json *images = store->list(store, arena, error);
    const struct json *containers = images ? store->list_containers(store, arena, error) : NULL;
    if (!containers)
        return false;
    struct strings used = take_containers(arena, containers, holdings);
    struct known_uses uses = read_uses(arena, workspaces);
    JSON_EACH (image, images)
        take_image(arena, holdings, image, &used, &uses);
    count_use_as_base(arena, holdings);
    EACH (known, &uses)
        if (!known->is_of_gone)
            holdings->last_used = LARGER(holdings->last_used, known->use.time);
    holdings->network = store->find_network ? store->find_network(store) : NULL;
    return true;
}

bool holdings_settle(struct arena *arena, const struct stored_workspaces *workspaces,
                     struct holdings *holdings, struct error *error)
{
    for (uint64_t deadline = clock_ms() + SETTLE_MS;
         holdings->has_sandboxes && clock_ms() < deadline;) {
        poll(NULL, 0, PAUSE_MS);
        if (!holdings_read(arena, holdings->store, workspaces, holdings, error))
            return false;
    }
    return true;
}

static void close_store(struct image_store *store)
{
    if (store && store->close)
        store->close(store);
}

struct holdings_list holdings_read_all(struct arena *arena, const struct settings *settings,
                                       const struct stored_workspaces *workspaces)
{
    struct holdings_list list = {0};
    for (const struct runtime *const *each = runtime_list; *each; each++) {
        const struct runtime *runtime = *each;
        struct probe probe = {0};
        if (runtime->automatic && runtime->open_store)
            runtime->probe(arena, settings, &probe);
        if (probe.state == PROBE_ABSENT)
            continue;
        struct error error;
        struct holdings holdings;
        error_set(&error, "%s", probe.detail);
        struct image_store *store = probe.state == PROBE_PRESENT
                                        ? runtime->open_store(arena, settings, &probe, &error)
                                        : NULL;
        if (store && holdings_read(arena, store, workspaces, &holdings, &error)) {
            PUSH(arena, &list, holdings);
            continue;
        }
        close_store(store);
        event_warning("left out what %s holds: %s", runtime->name, error.text);
    }
    return list;
}

void holdings_close_all(struct holdings_list *list)
{
    EACH (holdings, list)
        close_store(holdings->store);
}
