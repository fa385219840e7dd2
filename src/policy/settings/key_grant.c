#include "policy/settings/key_grant.h"

#include "formats/secret.h"

#include <ctype.h>
#include <string.h>

#define FROM " < "

bool key_grant_parse_host(struct arena *arena, const char *text, struct key_host *host,
                          struct error *error)
{
    struct domain named;
    host->is_plain = !strncasecmp(text, "http://", strlen("http://"));
    host->domain = text;
    if (host->is_plain || !strncasecmp(text, "https://", strlen("https://")))
        host->domain = domain_parse_loosely(text, &named)
                           ? arena_copy(arena, domain_format(&named, 0).text)
                           : strstr(text, "//") + 2;
    if (!domain_parse_pattern(host->domain, &host->pattern, error))
        return false;
    return host->pattern.kind != DOMAIN_ANY ||
           error_set(error, "any host could be sent a key that is for *; name its hosts");
}

/* A wrong text is not repeated, since it may be the key itself. */
static bool check_name(const char *name, struct error *error)
{
    return (*name && !isdigit((unsigned char)*name) && !name[text_name_length(name, "_")]) ||
           error_set(error, "expected a variable's name, of letters, digits and _");
}

static bool add_host(struct arena *arena, const char *text, struct key_grant *grant,
                     struct error *error)
{
    if (*text == '$') {
        grant->base_url_variable = text + 1;
        return check_name(text + 1, error);
    }
    /* As in --key NAME=$NAME, which must not get into a line or a log. */
    if (secret_has_shape(text) || (!strpbrk(text, ".:*") && !text_equal(text, "localhost")))
        return error_set(error,
                         "%s: expected hosts, such as api.example.org, and not a value; write a "
                         "name with no dot as https://NAME",
                         grant->name);
    strings_add(arena, &grant->hosts, text);
    return key_grant_parse_host(arena, text, &(struct key_host){0}, error);
}

bool key_grant_parse(struct arena *arena, const char *text, struct key_grant *grant,
                     struct error *error)
{
    const char *command = strstr(text, FROM);
    char *hosts = arena_copy_bytes(arena, text, command ? (size_t)(command - text) : strlen(text));
    *grant = (struct key_grant){.name = strsep(&hosts, "=")};
    if (!check_name(grant->name, error))
        return false;
    struct strings words = text_split(arena, hosts ?: "", ", ");
    EACH (word, &words)
        if (!add_host(arena, *word, grant, error))
            return false;
    return !command || text_unquote(arena, command + strlen(FROM), '*', &grant->command) ||
           error_set(error, "%s: its command cannot be read", grant->name);
}

const char *key_grant_format(struct arena *arena, const struct key_grant *grant)
{
    struct strings hosts = {0};
    strings_add_all(arena, &hosts, &grant->hosts);
    if (grant->base_url_variable)
        strings_add(arena, &hosts, arena_format(arena, "$%s", grant->base_url_variable));
    return arena_format(arena, "%s%s%s%s%s", grant->name, hosts.count ? "=" : "",
                        strings_join(arena, &hosts, ","), grant->command.count ? FROM : "",
                        strings_quote(arena, &grant->command));
}

static bool read_list(struct arena *arena, const struct json *json, struct strings *list,
                      struct error *error)
{
    bool is_valid = json->type == JSON_ARRAY && !list->count;
    JSON_EACH (item, json) {
        is_valid = is_valid && json_text(item) && strlen(item->text) == item->length;
        strings_add(arena, list, json_text(item));
    }
    return is_valid || error_set(error, "%s: expected one list of strings", json->key);
}

static bool read_member(struct arena *arena, const struct json *json, struct key_grant *grant,
                        struct error *error)
{
    if (json->type == JSON_NULL)
        return true;
    if (text_equal(json->key, "command"))
        return read_list(arena, json, &grant->command, error);
    if (text_equal(json->key, "baseUrlEnv"))
        return check_name(grant->base_url_variable = json_text(json) ?: "", error);
    if (!text_equal(json->key, "hosts"))
        return error_set(error, "unknown key %.80s; the keys are hosts, command and baseUrlEnv",
                         json->key);
    if (!read_list(arena, json, &grant->hosts, error))
        return false;
    EACH (host, &grant->hosts)
        if (!key_grant_parse_host(arena, *host, &(struct key_host){0}, error))
            return false;
    return true;
}

const char *key_grant_read(struct arena *arena, const struct json *member, struct error *error)
{
    struct key_grant grant = {.name = member->key};
    bool is_read = check_name(grant.name, error);
    if (is_read && member->type != JSON_OBJECT)
        is_read = error_set(error, "%s: expected an object, as in {\"hosts\": [\"example.org\"]}",
                            grant.name);
    JSON_EACH (each, member)
        is_read = is_read &&
                  (read_member(arena, each, &grant, error) || error_wrap(error, "%s", grant.name));
    return is_read ? key_grant_format(arena, &grant) : NULL;
}

struct key_grants key_grant_list(struct arena *arena, const struct setting_list *texts)
{
    struct key_grants grants = {0};
    struct error ignored;
    EACH (text, texts) {
        struct key_grant grant;
        key_grant_parse(arena, text->value, &grant, &ignored);
        grant.origin = text->origin;
        PUSH(arena, &grants, grant);
    }
    return grants;
}

bool key_grant_is_from_preset(const struct key_grant *grant)
{
    return text_starts_with(grant->origin, "preset ");
}

const char *key_grant_value(const struct settings *settings, const char *name)
{
    const char *value = NULL;
    EACH (entry, &settings->set_env) {
        const char *rest = text_after(entry->value, name);
        value = rest && *rest == '=' ? rest + 1 : value;
    }
    return value && *value ? value : text_from_environment(name);
}
