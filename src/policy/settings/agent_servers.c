#include "policy/settings/agent_servers.h"

#include "formats/references.h"
#include "policy/plan/plan.h"

#include <string.h>

/* Whatever its agent calls them. */
static const char *const url_keys[] = {"url", "httpUrl", NULL};
static const char *const header_keys[] = {"headers", "http_headers", NULL};
static const char *const variable_keys[] = {"env", "environment", NULL};
static const char remote_keys[] = " url httpUrl headers http_headers env_http_headers oauth "
                                  "bearer_token_env_var bearer_token ";

static const struct json *get_any(const struct json *entry, const char *const *names)
{
    const struct json *found = NULL;
    while (*names && !found)
        found = json_get(entry, *names++);
    return found;
}

static bool is_remote_key(struct arena *arena, const char *key)
{
    return strstr(remote_keys, arena_format(arena, " %s ", key));
}

/* The gateway speaks neither the older transports nor OAuth. */
static bool read_remote(struct arena *arena, const struct json *entry, struct agent_server *server)
{
    const char *type = json_get_text(entry, "type");
    const char *token = json_get_text(entry, "bearer_token_env_var");
    const char *url = json_text(get_any(entry, url_keys));
    const char *missing = NULL;
    if (!url || text_equal(type, "sse") || text_equal(type, "ws") || text_ends_with(url, "/sse") ||
        json_first(json_get(entry, "oauth")) || json_get(entry, "headersHelper"))
        return false;
    server->url = references_expand(arena, url, &missing);
    JSON_EACH (header, get_any(entry, header_keys))
        if (header->key && json_text(header))
            strings_add(arena, &server->headers,
                        arena_format(arena, "%s: %s", header->key, header->text));
    JSON_EACH (header, json_get(entry, "env_http_headers"))
        if (header->key && json_text(header))
            strings_add(arena, &server->headers,
                        arena_format(arena, "%s: ${%s}", header->key, header->text));
    if (token)
        strings_add(arena, &server->headers,
                    arena_format(arena, "Authorization: Bearer ${%s}", token));
    return true;
}

/* The sandbox's shell expands the variables, so that a key's stand-in is the right one. */
static const char *script_of(struct arena *arena, const struct json *entry,
                             const struct strings *words)
{
    AUTO_BUFFER struct buffer script = {0};
    if (json_get_text(entry, "cwd"))
        buffer_format(&script, "cd %s && ", references_quote(arena, json_get_text(entry, "cwd")));
    JSON_EACH (variable, get_any(entry, variable_keys))
        if (variable->key && *variable->key && variable->text &&
            !variable->key[text_name_length(variable->key, "_")])
            buffer_format(&script, "%s=%s ", variable->key,
                          references_quote(arena, variable->text));
    buffer_add_text(&script, "exec");
    EACH (word, words)
        buffer_format(&script, " %s", references_quote(arena, *word));
    return buffer_copy(arena, &script);
}

static bool read_local(struct arena *arena, const struct json *entry, struct agent_server *server)
{
    const struct json *command = json_get(entry, "command");
    if (json_text(command))
        strings_add(arena, &server->words, command->text);
    JSON_EACH (word, command && command->first ? command : json_get(entry, "args"))
        strings_add(arena, &server->words, word->text ?: "");
    server->script = script_of(arena, entry, &server->words);
    return command && server->words.count && !text_starts_with(*server->words.items, PLAN_SERVER);
}

/* The program that stands for it; NULL if it stays as it is. */
static const char *take(struct arena *arena, const struct json *entry, enum server_place place,
                        struct agent_setup *setup)
{
    struct agent_server server = {.name = entry->key, .is_projects = json_get(entry, "qodersbx")};
    if (!entry->key || setup->is_complete)
        return NULL;
    if (!(place == SERVERS_REMOTE ? read_remote : read_local)(arena, entry, &server)) {
        if (place == SERVERS_LOCAL && get_any(entry, url_keys))
            strings_add_once(arena, &setup->ungated, entry->key);
        return NULL;
    }
    server.program = arena_format(arena, PLAN_SERVER "%zu", setup->servers.count);
    PUSH(arena, &setup->servers, server);
    return server.program;
}

static void rewrite_entry(struct arena *arena, struct json *entry, const char *program,
                          bool has_list)
{
    for (struct json *member = json_first(entry), *next; member; member = next) {
        next = member->next;
        if (is_remote_key(arena, member->key) || text_equal(member->key, "qodersbx"))
            json_remove(entry, member);
    }
    if (json_get(entry, "type"))
        json_put_text(arena, entry, "type", has_list ? "local" : "stdio");
    if (has_list)
        json_put_text(arena, json_put_array(arena, entry, "command"), NULL, program);
    else
        json_put_text(arena, entry, "command", program);
}

void agent_servers_take_json(struct arena *arena, struct json *root, enum server_place place,
                             struct agent_setup *setup)
{
    static const char *const sections[] = {"mcpServers", "mcp"};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        JSON_EACH (entry, json_get(root, sections[i])) {
            const char *program = take(arena, entry, place, setup);
            if (program)
                rewrite_entry(arena, entry, program, i == 1);
        }
    }
}

struct toml_servers {
    struct arena *arena;
    struct json *entries;  /* as JSON would have them */
    struct json *programs; /* of those that were taken */
};

/* TOML's strings are JSON's, or else are literal. */
static struct json *read_toml_string(struct arena *arena, const char *text, size_t length)
{
    struct error ignored;
    struct json *value = *text == '"' ? json_parse(arena, text, length, &ignored) : NULL;
    return value ?: json_new_text(arena, arena_copy_bytes(arena, text + 1, length - 2));
}

static struct json *read_toml_value(struct arena *arena, const struct toolconf *node)
{
    struct json *list = json_new(arena, JSON_ARRAY);
    for (const char *at = strchr(node->text, '='); at && (at = strpbrk(at, "\"'"));) {
        size_t length = toolconf_string_length(at);
        if (length < 2)
            break;
        json_put(list, NULL, read_toml_string(arena, at, length));
        at += length;
    }
    return *node->value == '[' ? list
           : list->first       ? json_copy(arena, list->first)
                               : json_new_text(arena, node->value);
}

static void gather(struct toml_servers *servers, const struct toolconf *group)
{
    struct arena *arena = servers->arena;
    for (const struct toolconf *node = group->first; node; node = node->next) {
        struct strings steps = text_split(arena, text_after(node->key, "mcp_servers.") ?: "", ".");
        struct json *parent = servers->entries;
        gather(servers, node);
        for (size_t i = 0; node->value && i < steps.count && parent->type == JSON_OBJECT; i++)
            parent = json_get(parent, steps.items[i])
                         ?: json_put(parent, steps.items[i],
                                     i + 1 < steps.count ? json_new(arena, JSON_OBJECT)
                                                         : read_toml_value(arena, node));
    }
}

static const char *rewrite_toml(void *context, const struct toolconf *node)
{
    struct toml_servers *servers = context;
    struct arena *arena = servers->arena;
    struct strings steps = text_split(arena, text_after(node->key, "mcp_servers.") ?: "", ".");
    const char *program = steps.count > 1 ? json_get_text(servers->programs, *steps.items) : NULL;
    if (!program)
        return node->text;
    if (!node->value || steps.count > 2 ||
        (!text_equal(steps.items[1], "command") && !text_equal(steps.items[1], "url")))
        return is_remote_key(arena, steps.items[1]) ? NULL : node->text;
    /* The key may be written with those of its groups. */
    const char *dot = memrchr(node->text, '.', strcspn(node->text, "="));
    return arena_format(arena, "%.*scommand = \"%s\"%s", dot ? (int)(dot + 1 - node->text) : 0,
                        node->text, program, text_ends_with(node->text, "\n") ? "\n" : "");
}

const char *agent_servers_take_toml(struct arena *arena, const struct toolconf *root,
                                    enum server_place place, struct agent_setup *setup)
{
    struct toml_servers servers = {arena, json_new(arena, JSON_OBJECT),
                                   json_new(arena, JSON_OBJECT)};
    gather(&servers, root);
    JSON_EACH (entry, servers.entries)
        json_put_text(arena, servers.programs, entry->key, take(arena, entry, place, setup));
    return arena_format(arena, "%s\n", toolconf_write(arena, root, rewrite_toml, &servers));
}
