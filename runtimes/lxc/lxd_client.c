#include "runtimes/lxc/lxd_client.h"

#include "base/path.h"
#include "base/process.h"

#include <poll.h>
#include <string.h>

enum { ANSWER_MS = 60 * 1000, TRIES = 20, PAUSE_MS = 250 };

static const struct product {
    const char *name;
    const char *program;
    const char *variables; /* NAME_SOCKET and NAME_DIR move its socket */
    const char *folders[2];
} products[] = {
    {"Incus", "incus", "INCUS", {"/var/lib/incus", "/run/incus"}},
    {"LXD", "lxc", "LXD", {"/var/lib/lxd", "/var/snap/lxd/common/lxd"}},
};

/* Ubuntu has an lxc that installs LXD when it is first run. */
static bool has_daemon(struct arena *arena, const struct product *product)
{
    if (text_from_environment(arena_format(arena, "%s_SOCKET", product->variables)) ||
        text_from_environment(arena_format(arena, "%s_DIR", product->variables)))
        return true;
    for (size_t i = 0; i < COUNT_OF(product->folders); i++)
        if (access(path_join(arena, product->folders[i], "unix.socket"), F_OK) == 0 ||
            errno == EACCES)
            return true;
    return false;
}

struct lxd_clients lxd_client_find_all(struct arena *arena, const struct settings *settings,
                                       const char *name)
{
    struct lxd_clients clients = {0};
    for (const struct product *each = products; each < products + COUNT_OF(products); each++) {
        const char *program = has_daemon(arena, each)
                                  ? process_find(arena, each->program, &settings->writable)
                                  : NULL;
        if (program)
            PUSH(arena, &clients,
                 (struct lxd_client){each->name, program, arena_copy(arena, name), NULL});
    }
    return clients;
}

const char *lxd_client_operand(struct arena *arena, const struct lxd_client *client)
{
    return arena_format(arena, "local:%s", client->name);
}

/* Returns all that it printed, or NULL. */
static const char *ask(struct arena *arena, const struct strings *words, struct error *error)
{
    AUTO_BUFFER struct buffer said = {0};
    int status = process_capture(words->items, ANSWER_MS, &said, true, error);
    const char *text = buffer_copy(arena, &said);
    const char *fault = strstr(text, "Error: ");
    if (status > 0)
        error_set(error, "%.600s", text_trim(arena, fault ? text_after(fault, "Error: ") : text));
    return status == 0 ? text : NULL;
}

bool lxd_client_look_up(struct arena *arena, struct lxd_client *client, struct error *error)
{
    client->instance = NULL;
    if (text_name_length(client->name, "-") < strlen(client->name))
        return true; /* no container has such a name, and the client would read it as a filter */
    struct strings words = {0};
    STRINGS_ADD(arena, &words, client->program, "list", "--format=json",
                lxd_client_operand(arena, client));
    const char *text = ask(arena, &words, error);
    if (!text)
        return error_wrap(error, "cannot ask %s for the container %s", client->product,
                          client->name);
    /* On its first run, the client greets the user before the list. */
    const char *line = *text == '[' ? text : strstr(text, "\n[");
    const struct json *list =
        line ? json_parse(arena, line, 1 + strcspn(line + 1, "\n"), error) : NULL;
    JSON_EACH (instance, list)
        if (text_equal(json_get_text(instance, "name"), client->name))
            client->instance = instance;
    return list || error_set(error, "`%s list` gave no JSON", client->program);
}

/* The daemon refuses a change while it makes another. */
static bool change(struct arena *arena, const struct strings *words, struct error *error)
{
    for (int tries = 1; !ask(arena, words, error); tries++) {
        if (tries == TRIES || !(strstr(error->text, "busy") || strstr(error->text, "ETag")))
            return false;
        poll(NULL, 0, PAUSE_MS);
    }
    return true;
}

bool lxd_client_add_devices(const struct lxd_client *client, struct json *devices,
                            struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct json *body = json_new(&arena, JSON_OBJECT);
    json_put(body, "devices", json_copy(&arena, devices));
    json_write(body, JSON_ONE_LINE, &text);
    const char *project = json_get_text(client->instance, "project");
    struct strings words = {0};
    STRINGS_ADD(&arena, &words, client->program, "query", "--wait", "--request=PATCH", "--data",
                buffer_text(&text),
                arena_format(&arena, "local:/1.0/instances/%s?project=%s", client->name,
                             project ? project : "default"));
    return change(&arena, &words, error);
}

bool lxd_client_remove_devices(const struct lxd_client *client, const char *prefix,
                               struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct lxd_client now = *client;
    if (!lxd_client_look_up(&arena, &now, error))
        return false;
    struct strings words = {0};
    STRINGS_ADD(&arena, &words, client->program, "config", "device", "remove",
                lxd_client_operand(&arena, client));
    size_t without_names = words.count;
    JSON_EACH (device, json_get(now.instance, "devices"))
        if (device->key && text_starts_with(device->key, prefix))
            strings_add(&arena, &words, device->key);
    return words.count == without_names || change(&arena, &words, error);
}

int64_t lxd_client_host_id(const struct lxd_client *client, bool is_user, uint32_t id)
{
    AUTO_ARENA struct arena arena = {0};
    struct error ignored;
    const char *text =
        json_get_text(json_get(client->instance, "config"), "volatile.idmap.current");
    const struct json *ranges = text ? json_parse(&arena, text, strlen(text), &ignored) : NULL;
    JSON_EACH (range, ranges) {
        double offset = id - json_number(json_get(range, "Nsid"), 0);
        if (json_is_true(json_get(range, is_user ? "Isuid" : "Isgid")) && offset >= 0 &&
            offset < json_number(json_get(range, "Maprange"), 0))
            return (int64_t)(json_number(json_get(range, "Hostid"), 0) + offset);
    }
    return json_first(ranges) ? -1 : (int64_t)id; /* a privileged container has no map */
}
