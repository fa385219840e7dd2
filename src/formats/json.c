#include "formats/json.h"
#include "base/map.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct json *json_first(const struct json *parent)
{
    return parent ? parent->first : NULL;
}

struct json *json_get(const struct json *object, const char *key)
{
    struct json *found = NULL;
    JSON_EACH (member, object)
        if (text_equal(member->key, key))
            found = member;
    return found;
}

const char *json_text(const struct json *value)
{
    return value && value->type == JSON_STRING ? value->text : NULL;
}

bool json_is_true(const struct json *value)
{
    return value && value->type == JSON_BOOL && value->truth;
}

double json_number(const struct json *value, double otherwise)
{
    return value && value->type == JSON_NUMBER ? strtod(value->text, NULL) : otherwise;
}

struct json *json_new(struct arena *arena, enum json_type type)
{
    struct json *value = arena_alloc(arena, sizeof *value);
    value->type = type;
    return value;
}

struct json *json_new_text(struct arena *arena, const char *text)
{
    struct json *value = json_new(arena, text ? JSON_STRING : JSON_NULL);
    value->text = text;
    value->length = text ? strlen(text) : 0;
    return value;
}

struct json *json_new_integer(struct arena *arena, int64_t number)
{
    struct json *value = json_new_text(arena, arena_format(arena, "%" PRId64, number));
    value->type = JSON_NUMBER;
    return value;
}

struct json *json_new_bool(struct arena *arena, bool truth)
{
    struct json *value = json_new(arena, JSON_BOOL);
    value->truth = truth;
    return value;
}

struct json *json_new_strings(struct arena *arena, const struct strings *list)
{
    struct json *array = json_new(arena, JSON_ARRAY);
    EACH (item, list)
        json_put_text(arena, array, NULL, *item);
    return array;
}

struct json *json_copy(struct arena *arena, const struct json *value)
{
    struct json *copy = json_new(arena, value->type);
    *copy = *value;
    return copy;
}

struct json *json_put(struct json *parent, const char *key, struct json *value)
{
    struct json *old = key ? json_get(parent, key) : NULL;
    struct json *before = old ? old : parent->last;
    value->key = key;
    value->next = before ? before->next : NULL;
    *(before ? &before->next : &parent->first) = value;
    if (!value->next)
        parent->last = value;
    if (old)
        json_remove(parent, old);
    return value;
}

void json_remove(struct json *parent, const struct json *member)
{
    struct json *before = NULL;
    for (struct json *each = parent->first; each; before = each, each = each->next) {
        if (each != member)
            continue;
        *(before ? &before->next : &parent->first) = each->next;
        if (parent->last == each)
            parent->last = before;
        return;
    }
}

const char *json_find_repeated_key(const struct json *value)
{
    AUTO_ARENA struct arena arena = {0};
    struct map seen = {0};
    JSON_EACH (member, value) {
        const char *key = member->key && !map_add(&arena, &seen, member->key) ? member->key
                          : member->first ? json_find_repeated_key(member)
                                          : NULL;
        if (key)
            return key;
    }
    return NULL;
}
