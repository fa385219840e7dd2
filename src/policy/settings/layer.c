#include "policy/settings/layer.h"

#include "base/units.h"
#include "formats/request_rule.h"
#include "policy/settings/key_grant.h"

#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <string.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

struct layer *layer_new(struct arena *arena, enum layer_rank rank, const char *origin)
{
    struct layer *layer = arena_alloc(arena, sizeof *layer);
    layer->rank = rank;
    layer->origin = origin;
    return layer;
}

void layer_add_items(struct arena *arena, struct setting_list *list,
                     const struct setting_list *more)
{
    EACH (item, more)
        PUSH(arena, list, *item);
}

struct layer *layer_copy(struct arena *arena, const struct layer *layer)
{
    struct layer *copy = arena_alloc(arena, sizeof *copy);
    *copy = *layer;
    EACH_KEY (id) {
        copy->values[id].items = (struct setting_list){0};
        layer_add_items(arena, &copy->values[id].items, &layer->values[id].items);
    }
    return copy;
}

struct strings layer_sorted_values(struct arena *arena, const struct setting_list *list)
{
    struct strings values = {0};
    EACH (item, list)
        strings_add(arena, &values, item->value);
    strings_sort(&values);
    return values;
}

const char *layer_switch_word(struct arena *arena, const char *text)
{
    text = text_lower(arena, text_trim(arena, text));
    if (text_equal(text, "1") || text_equal(text, "true"))
        return "true";
    return text_equal(text, "0") || text_equal(text, "false") ? "false" : NULL;
}

static bool read_port(const char *text, uint16_t *port)
{
    uint64_t number = 0;
    bool is_port = units_read_count(text, &number) && number >= 1 && number <= UINT16_MAX;
    *port = (uint16_t)number;
    return is_port;
}

bool layer_read_port_pair(const char *text, struct port_pair *port)
{
    char host[sizeof "65535"] = "";
    size_t length = strcspn(text, ":");
    if (length < sizeof host)
        memcpy(host, text, length);
    return read_port(host, &port->host) &&
           read_port(text[length] ? text + length + 1 : text, &port->inside);
}

/* The first character keeps it from passing for an option or a relative path. */
static bool is_word(const char *text, const char *characters)
{
    return isalnum((unsigned char)*text) && !text[strspn(text, characters)];
}

static bool read_choice(struct arena *arena, const struct key *key, const char *text,
                        uint64_t *index, struct error *error)
{
    assert(key->choices);
    for (*index = 0; key->choices[*index]; ++*index)
        if (text_equal(key->choices[*index], text))
            return true;
    if (key->type == TYPE_BACKEND && keys_foreign_platform(text))
        return true;
    return error_set(error, "\"%.80s\" is not %s; choose %s", text,
                     key->type == TYPE_BACKEND ? "a backend" : "known", keys_choices(arena, key));
}

static bool read_amount(const struct key *key, const char *text, uint64_t *amount,
                        struct error *error)
{
    static const struct {
        bool (*read)(const char *text, uint64_t *amount);
        uint64_t largest;
        const char *wanted;
    } kinds[] = {
        [TYPE_COUNT] = {units_read_count, INT_MAX, "a whole number above zero, such as 256"},
        [TYPE_CPUS] = {units_read_thousandths, INT_MAX, "a number above zero, such as 2 or 1.5"},
        [TYPE_SIZE] = {units_read_size, INT64_MAX, "a size above zero, such as 512m or 2g"},
        [TYPE_TIME] = {units_read_time, INT64_MAX / 1000000,
                       "a time above zero, such as 90s, 10m or 2h"},
    };
    if (key->is_limit && text_equal(text, "none"))
        return true;
    assert(kinds[key->type].read);
    if (kinds[key->type].read(text, amount) && *amount && *amount <= kinds[key->type].largest)
        return true;
    return error_set(error, "\"%.80s\" is not %s%s", text, kinds[key->type].wanted,
                     key->is_limit ? "; \"none\" lifts the limit" : "");
}

/* A wrong text is not repeated, since it may be a secret in the place of a name. */
static bool check_variable(const char *text, bool has_value, struct error *error)
{
    size_t length = strspn(text, ALPHANUMERIC "_.-");
    if (length && text[length] == (has_value ? '=' : '\0'))
        return true;
    return error_set(error, "expected a variable's name, of letters, digits and _%s",
                     has_value ? ", and its value" : "");
}

static bool check_url(const char *text, struct error *error)
{
    const char *host = text_after(text, text_starts_with(text, "https") ? "https://" : "http://");
    if (!host || !*host || strpbrk(text, " \t\r\n"))
        return error_set(error, "expected a URL, such as https://example.org/v1");
    return !memchr(host, '@', strcspn(host, "/")) ||
           error_set(error, "the URL holds a password; name a variable in apiKeyEnv instead");
}

static bool read_text(struct arena *arena, const struct key *key, const char *text,
                      uint64_t *number, struct error *error)
{
    struct port_pair port;
    if (!*text)
        return error_set(error, "the value is empty");
    switch (key->type) {
    case TYPE_SWITCH:
        *number = text_equal(text, "true");
        return *number || text_equal(text, "false") ||
               error_set(error, "expected true or false, not \"%.80s\"", text);
    case TYPE_CHOICE:
    case TYPE_BACKEND:
        return read_choice(arena, key, text, number, error);
    case TYPE_TEXT:
    case TYPE_RULE:
        return true;
    case TYPE_PATH:
    case TYPE_GLOB:
        return strlen(text) < PATH_MAX || error_set(error, "the path is too long");
    case TYPE_NAME:
        return is_word(text, ALPHANUMERIC "_.-") ||
               error_set(error, "\"%.80s\" is not a name of letters, digits and _.-", text);
    case TYPE_IMAGE:
        return is_word(text, ALPHANUMERIC "_.-/:@[]") ||
               error_set(error, "\"%.80s\" is not an image's name, such as debian:12", text);
    case TYPE_URL:
        return check_url(text, error);
    case TYPE_VARIABLE:
    case TYPE_ASSIGNMENT:
        /* The cluster judges a label's name. */
        return key == &keys[KEY_KUBERNETES_NODES] ||
               check_variable(text, key->type == TYPE_ASSIGNMENT, error);
    case TYPE_DOMAIN:
        return domain_parse_pattern(text, &(struct domain_pattern){0}, error);
    case TYPE_KEY:
        return key_grant_parse(arena, text, &(struct key_grant){0}, error);
    case TYPE_REQUEST:
        return request_rule_parse(arena, text, &(struct request_rule){0}, error);
    case TYPE_PORT:
        return read_port(text, &port.host) ||
               error_set(error, "\"%.80s\" is not a port from 1 to 65535", text);
    case TYPE_PORT_PAIR:
        return layer_read_port_pair(text, &port) ||
               error_set(
                   error,
                   "\"%.80s\" is not a port from 1 to 65535 or two, such as 3000 or 8080:3000",
                   text);
    case TYPE_COUNT:
    case TYPE_CPUS:
    case TYPE_SIZE:
    case TYPE_TIME:
        break;
    }
    return read_amount(key, text, number, error);
}

bool layer_put_value(struct arena *arena, const struct key *key, struct value *value,
                     const char *text, const char *origin, struct error *error)
{
    uint64_t number = 0;
    if ((key->type == TYPE_PATH || key->type == TYPE_GLOB) && value->items.count == LAYER_MAX_PATHS)
        return error_set(error, "more than %d paths; name their folders instead", LAYER_MAX_PATHS);
    if (key->choices || key->type == TYPE_SWITCH)
        text = text_lower(arena, text_trim(arena, text));
    if (!read_text(arena, key, text, &number, error))
        return false;
    value->is_set = true;
    value->origin = origin;
    if (key->shape == SHAPE_SINGLE) {
        value->text = text;
        value->number = number;
    } else {
        PUSH(arena, &value->items, (struct setting){text, origin});
    }
    return true;
}

bool layer_put(struct arena *arena, struct layer *layer, enum key_id id, const char *text,
               const char *origin, struct error *error)
{
    return layer_put_value(arena, &keys[id], &layer->values[id], text, origin, error);
}
