#include "policy/settings/agent_filter.h"

#include "base/file.h"
#include "base/path.h"
#include "formats/json_lenient.h"
#include "formats/redact.h"
#include "formats/scrub.h"
#include "formats/secret.h"
#include "formats/table.h"
#include "formats/toolconf.h"
#include "policy/settings/agent_servers.h"
#include "policy/settings/key_grant.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BYTES = 64 << 20, MOST_NAMED = 3 };

struct agent_filter {
    struct arena *arena;
    struct agent_setup *setup;
    struct key_grants keys; /* the preset's */
    struct strings left_out;
};

static bool is_among(struct arena *arena, const char *word, const char *words)
{
    return strstr(words, arena_format(arena, " %s ", word));
}

/* Whether a part of the dotted key is one of the words, each of which stands between spaces. */
static bool lies_under(struct arena *arena, const char *key, const char *words)
{
    struct strings parts = text_split(arena, key, ".");
    EACH (part, &parts)
        if (is_among(arena, *part, words))
            return true;
    return false;
}

static bool is_reference(const char *value)
{
    const char *last = strrchr(value, ' ') ? strrchr(value, ' ') + 1 : value;
    return text_starts_with(last, "${") || text_starts_with(last, "{env:") ||
           text_starts_with(last, "{file:") ||
           (*last == '$' && !last[1 + strspn(last + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")]);
}

/* A setting such as "apiKeyHelper" or "*.key": "deny" has a secret's name, and holds none. */
static bool is_named_secret(struct arena *arena, const char *name, const char *value)
{
    return secret_has_name(name) && value[strspn(value, "0123456789")] &&
           !is_among(arena, value, " deny ask allow none true false file auto keyring ") &&
           !is_among(arena, name, " apiKeyHelper env_key env_key_instructions selectedAuthType ") &&
           !text_ends_with(name, "_env_var");
}

/* The proxy can then keep a key of the agent's settings outside, as it does a variable's. */
static bool take_as_key(struct agent_filter *filter, const char *key, const char *value)
{
    const char *name = text_after(key, "env.");
    EACH (grant, &filter->keys) {
        if (name && text_equal(name, grant->base_url_variable))
            setenv(name, value, 1);
        if (text_equal(name, grant->name))
            return setenv(name, value, 1) == 0;
    }
    return false;
}

static const char *without_secrets(struct arena *arena, const char *key, const char *name,
                                   const char *value)
{
    bool is_passed_on = lies_under(arena, key, " env environment headers http_headers ");
    if (!secret_has_shape(value) && is_reference(value))
        return value;
    if (is_named_secret(arena, name, value) ||
        (is_passed_on && secret_is_random(value, strlen(value))))
        return NULL;
    const char *text = strstr(value, "://") ? scrub_urls(arena, value) : value;
    return text && (secret_has_shape(text) || (secret_is_assigned(text) && !strchr(text, '$')))
               ? redact_text(arena, NULL, text)
               : text;
}

/* What is to stand in the text's place; NULL if nothing. A rule that restricts is never changed. */
static const char *filter_text(struct agent_filter *filter, const char *key, const char *name,
                               const char *value)
{
    struct arena *arena = filter->arena;
    if (take_as_key(filter, key, value))
        return NULL;
    if (lies_under(arena, key, " deny ask exclude excludeTools "))
        return value;
    if (text_equal(name, "command") && *value == '/' && !text_starts_with(key, "mcp"))
        strings_add_once(arena, &filter->setup->programs,
                         arena_copy_bytes(arena, value, strcspn(value, " ")));
    const char *kept = without_secrets(arena, key, name, value);
    if (!text_equal(kept, value))
        strings_add_once(arena, &filter->left_out, key);
    return kept;
}

/* In a list of arguments, an option names the next word. */
static const char *filter_word(struct agent_filter *filter, const char *key, const char *before,
                               const char *word)
{
    bool is_value = before && *before == '-' && *word != '-' && !strchr(before, '=');
    return filter_text(filter, key, is_value ? before : "", word) ?: SCRUB_MARK;
}

static void add_provider(struct agent_filter *filter, const char *url, const char *variable)
{
    struct domain host;
    if (url && variable && *variable && !variable[text_name_length(variable, "_")] &&
        domain_parse_loosely(url, &host))
        strings_add(filter->arena, &filter->setup->keys,
                    arena_format(filter->arena, "%s=%s%s", variable,
                                 text_starts_with(url, "http://") ? "http://" : "",
                                 domain_format(&host, 0).text));
}

/* The hook that `qodersbx hook --install` adds is for an agent on the host. */
static bool is_host_hook(const struct json *handler)
{
    const char *command = json_get_text(handler, "command");
    return command && table_matches("*qodersbx* hook *", command);
}

static void filter_json(struct agent_filter *filter, struct json *parent, const char *above)
{
    struct arena *arena = filter->arena;
    const char *variable = text_after(json_get_text(parent, "apiKey") ?: "", "{env:");
    if (variable)
        add_provider(filter, json_get_text(parent, "baseURL"),
                     arena_copy_bytes(arena, variable, strcspn(variable, "}")));
    const char *before = NULL;
    for (struct json *member = json_first(parent), *next; member; member = next) {
        const char *key = member->key
                              ? arena_format(arena, "%s%s%s", above, *above ? "." : "", member->key)
                              : above;
        const char *text = json_text(member);
        const char *kept = !text         ? NULL
                           : member->key ? filter_text(filter, key, member->key, text)
                                         : filter_word(filter, key, before, text);
        next = member->next;
        before = text;
        if (text ? !kept : is_host_hook(member))
            json_remove(parent, member);
        else if (text)
            member->length = strlen(member->text = kept);
        else
            filter_json(filter, member, key);
    }
}

static const char *value_in(const struct toolconf *table, const char *name)
{
    for (const struct toolconf *node = table->first; node; node = node->next)
        if (text_equal(strrchr(node->key, '.') ?: "", name))
            return node->value;
    return NULL;
}

static const char *filter_toml_list(struct agent_filter *filter, const struct toolconf *node)
{
    struct arena *arena = filter->arena;
    AUTO_BUFFER struct buffer out = {0};
    const char *before = NULL;
    for (const char *at = node->text; *at;) {
        size_t length = *at == '"' || *at == '\'' ? toolconf_string_length(at) : 0;
        if (!length) {
            buffer_add_char(&out, *at++);
            continue;
        }
        const char *word = arena_copy_bytes(arena, at + 1, length - 2);
        buffer_format(&out, "%c%s%c", *at, filter_word(filter, node->key, before, word), *at);
        before = word;
        at += length;
    }
    return buffer_copy(arena, &out);
}

static const char *filter_toml(void *context, const struct toolconf *node)
{
    struct agent_filter *filter = context;
    if (!node->value) {
        add_provider(filter, value_in(node, ".base_url"), value_in(node, ".env_key"));
        return node->text;
    }
    if (*node->value == '[')
        return filter_toml_list(filter, node);
    const char *name = strrchr(node->key, '.') ? strrchr(node->key, '.') + 1 : node->key;
    const char *kept = filter_text(filter, node->key, name, node->value);
    const char *at = strstr(strchr(node->text, '='), node->value);
    return kept && at ? arena_format(filter->arena, "%.*s%s%s", (int)(at - node->text), node->text,
                                     kept, at + strlen(node->value))
                      : NULL;
}

static struct json *read_json(struct arena *arena, const char *path, struct error *error)
{
    size_t length;
    struct json_document document;
    const char *bytes = file_read(arena, path, MAX_BYTES, &length);
    if (!bytes)
        error_errno(error, "cannot read %s", path);
    else if (!json_lenient_parse(arena, bytes, length, &document, error))
        error_prepend(error, "%s", path);
    else if (document.root->type != JSON_OBJECT)
        error_set(error, "%s: expected an object", path);
    else
        return document.root;
    return NULL;
}

static struct toolconf *read_toml(struct arena *arena, const char *path, struct error *error)
{
    size_t length;
    const char *bytes = file_read(arena, path, MAX_BYTES, &length);
    struct toolconf *root = bytes ? toolconf_read(arena, "toml", bytes, length, error) : NULL;
    if (!bytes)
        error_errno(error, "cannot read %s", path);
    else if (!root)
        error_prepend(error, "%s", path);
    return root;
}

/* Claude Code passes over a whole file for one wrong value, and only says so on a terminal. */
static bool check_rules(const char *path, const struct json *root, struct error *error)
{
    const struct json *permissions = json_get(root, "permissions");
    if (permissions && permissions->type != JSON_OBJECT)
        return error_set(error, "%s: line %u: permissions: expected an object", path,
                         permissions->line);
    JSON_EACH (list, permissions) {
        bool is_sound = list->type == JSON_ARRAY;
        JSON_EACH (rule, list)
            is_sound &= json_text(rule) != NULL;
        if (!is_sound && (text_equal(list->key, "deny") || text_equal(list->key, "ask") ||
                          text_equal(list->key, "allow")))
            return error_set(error, "%s: line %u: permissions.%s: expected a list of strings", path,
                             list->line, list->key);
    }
    return true;
}

static void name_left_out(struct agent_filter *filter, const char *path)
{
    struct arena *arena = filter->arena;
    struct strings named = filter->left_out;
    size_t more = named.count - SMALLER(named.count, (size_t)MOST_NAMED);
    named.count -= more;
    if (named.count)
        strings_add(arena, &filter->setup->notices,
                    arena_format(arena,
                                 "the secrets in %s stay outside: %s%s; name a variable there "
                                 "instead, and give it with --key or -e",
                                 path, strings_join(arena, &named, ", "),
                                 more ? arena_format(arena, " and %zu more", more) : ""));
}

static const char *write_json(struct agent_filter *filter, const char *path, struct json *root)
{
    AUTO_BUFFER struct buffer text = {0};
    agent_servers_take_json(filter->arena, root, SERVERS_REMOTE, filter->setup);
    filter_json(filter, root, "");
    agent_servers_take_json(filter->arena, root, SERVERS_LOCAL, filter->setup);
    json_write(root, JSON_INDENTED, &text);
    name_left_out(filter, path);
    return buffer_copy(filter->arena, &text);
}

static struct toolconf *read_again(struct arena *arena, const char *text, struct error *error)
{
    return toolconf_read(arena, "toml", text, strlen(text), error);
}

const char *agent_filter_file(struct arena *arena, const struct preset *preset, const char *path,
                              struct agent_setup *setup, struct error *error)
{
    struct agent_filter filter = {
        arena, setup, key_grant_list(arena, &preset->layer->values[KEY_KEYS].items), {0}};
    if (!text_ends_with(path, ".toml")) {
        struct json *root = read_json(arena, path, error);
        return root && check_rules(path, root, error) ? write_json(&filter, path, root) : NULL;
    }
    const struct toolconf *root = read_toml(arena, path, error);
    if (root)
        root =
            read_again(arena, agent_servers_take_toml(arena, root, SERVERS_REMOTE, setup), error);
    if (root)
        root = read_again(arena, toolconf_write(arena, root, filter_toml, &filter), error);
    name_left_out(&filter, path);
    return root ? agent_servers_take_toml(arena, root, SERVERS_LOCAL, setup) : NULL;
}

static bool lists_name(const struct json *list, const char *name)
{
    JSON_EACH (item, list)
        if (text_equal(json_text(item), name))
            return true;
    return false;
}

/* As Claude Code decides: it asks about each, unless it has no terminal. */
static bool is_approved(const struct json *const *choices, size_t count, const char *name)
{
    bool is_enabled = !isatty(STDOUT_FILENO);
    for (size_t i = 0; i < count; i++) {
        if (lists_name(json_get(choices[i], "disabledMcpjsonServers"), name))
            return false;
        is_enabled |= json_is_true(json_get(choices[i], "enableAllProjectMcpServers")) ||
                      lists_name(json_get(choices[i], "enabledMcpjsonServers"), name);
    }
    return is_enabled;
}

/* A project's remote server stays with the agent: from the host it could reach any address. */
static void add_projects_servers(struct arena *arena, const char *project, const struct json *own,
                                 struct json *servers, struct agent_setup *setup)
{
    struct error ignored; /* the agent says what is wrong with these */
    const struct json *choices[] = {
        own, read_json(arena, path_join(arena, project, ".claude/settings.json"), &ignored),
        read_json(arena, path_join(arena, project, ".claude/settings.local.json"), &ignored)};
    const char *path = path_join(arena, project, ".mcp.json");
    const struct json *file =
        path_read_link(arena, AT_FDCWD, path) ? NULL : read_json(arena, path, &ignored);
    JSON_EACH (server, json_get(file, "mcpServers")) {
        if (!server->key)
            continue;
        if (json_get_text(server, "command") && !json_get(server, "url") &&
            !json_get(server, "httpUrl") && is_approved(choices, COUNT_OF(choices), server->key))
            json_put_bool(arena, json_put(servers, server->key, json_copy(arena, server)),
                          "qodersbx", true);
        else
            strings_add_once(arena, &setup->ungated, server->key);
    }
}

const char *agent_filter_servers(struct arena *arena, const char *path, const char *project,
                                 struct agent_setup *setup, struct error *error)
{
    const struct json *all =
        access(path, F_OK) == 0 ? read_json(arena, path, error) : json_new(arena, JSON_OBJECT);
    const struct json *own = json_get(json_get(all, "projects"), project);
    struct json *root = json_new(arena, JSON_OBJECT);
    struct json *servers = json_put_object(arena, root, "mcpServers");
    JSON_EACH (server, json_get(all, "mcpServers"))
        json_put(servers, server->key ?: "", json_copy(arena, server));
    add_projects_servers(arena, project, own, servers, setup);
    JSON_EACH (server, json_get(own, "mcpServers"))
        json_put(servers, server->key ?: "", json_copy(arena, server));
    JSON_EACH (name, json_get(own, "disabledMcpServers"))
        if (json_text(name) && json_get(servers, name->text))
            json_remove(servers, json_get(servers, name->text));
    if (!all || !servers->first)
        return all ? "" : NULL;
    return write_json(&(struct agent_filter){.arena = arena, .setup = setup}, path, root);
}

static bool toml_sets(struct arena *arena, const struct toolconf *table, const char *setting)
{
    for (const struct toolconf *node = table ? table->first : NULL; node; node = node->next)
        if (node->value ? text_equal(arena_format(arena, "%s=%s", node->key, node->value), setting)
                        : toml_sets(arena, node, setting))
            return true;
    return false;
}

bool agent_filter_sets(const char *path, const char *setting)
{
    AUTO_ARENA struct arena arena = {0};
    struct error ignored;
    if (text_ends_with(path, ".toml"))
        return toml_sets(&arena, read_toml(&arena, path, &ignored), setting);
    struct strings parts = text_split(&arena, setting, ".=");
    const struct json *value = read_json(&arena, path, &ignored);
    for (size_t i = 0; i + 1 < parts.count; i++)
        value = json_get(value, parts.items[i]);
    const char *wanted = parts.count ? parts.items[parts.count - 1] : "";
    JSON_EACH (item, value)
        if (text_equal(json_text(item), wanted))
            return true;
    return value && text_equal(wanted, value->type != JSON_BOOL ? value->text
                                       : value->truth           ? "true"
                                                                : "false");
}
