#include "policy/settings/schema.h"

#include "policy/settings/reader.h"

#include <string.h>

#define DECIMAL "([0-9]+(\\.[0-9]+)?|\\.[0-9]+)"
#define SWITCH "[Tt]rue|TRUE|[Ff]alse|FALSE"
#define EXPANDED ".*\\$.*"

/* What a string must look like; the reader has the last word on ranges. */
static const char *const patterns[] = {
    [TYPE_SWITCH] = SWITCH,
    [TYPE_NAME] = "[A-Za-z0-9][A-Za-z0-9_.-]*",
    [TYPE_URL] = "https?://\\S+",
    [TYPE_VARIABLE] = "[A-Za-z0-9_.-]+",
    [TYPE_PORT_PAIR] = "[0-9]+(:[0-9]+)?",
    [TYPE_COUNT] = "[0-9]+",
    [TYPE_CPUS] = DECIMAL,
    [TYPE_SIZE] = DECIMAL " *([KMGTkmgt][Ii]?)?[Bb]?",
    [TYPE_TIME] = DECIMAL "|(" DECIMAL " *([Mm][Ss]|[DHMSdhms]) *)+",
};

static struct json *typed(struct arena *arena, const char *types)
{
    struct json *schema = json_new(arena, JSON_OBJECT);
    struct strings list = text_split(arena, types, " ");
    strings_add(arena, &list, "null");
    json_put(schema, "type", json_new_strings(arena, &list));
    return schema;
}

/* One of the key's choices, or else a string that fits `others`, or what is no string. */
static void put_choices(struct arena *arena, struct json *schema, const struct key *key,
                        const char *others)
{
    struct json *forms = json_put_array(arena, schema, "anyOf");
    struct json *list = json_put_array(arena, json_put_object(arena, forms, NULL), "enum");
    json_put_text(arena, json_put_object(arena, forms, NULL), "pattern",
                  arena_format(arena, "^(%s)$", others));
    for (const char *const *choice = key->choices; *choice; choice++)
        json_put_text(arena, list, NULL, *choice);
    if (key->type == TYPE_BACKEND)
        for (const struct foreign_backend *each = keys_foreign_backends; each->name; each++)
            json_put_text(arena, list, NULL, each->name);
}

static struct json *scalar(struct arena *arena, const struct key *key)
{
    if (key->type == TYPE_ASSIGNMENT)
        return typed(arena, "string number boolean");
    bool is_numeric = key->type >= TYPE_FIRST_NUMERIC;
    bool has_fraction = key->type == TYPE_CPUS || key->type == TYPE_TIME;
    const char *numeric = has_fraction ? "number string" : "integer string";
    const char *plain = key->type == TYPE_SWITCH ? "boolean string" : "string";
    struct json *schema = typed(arena, is_numeric ? numeric : plain);
    if (key->choices)
        put_choices(arena, schema, key, EXPANDED);
    if (is_numeric)
        json_put_integer(arena, schema, "exclusiveMinimum", 0);
    if (key->type == TYPE_PORT_PAIR)
        json_put_integer(arena, schema, "maximum", UINT16_MAX);
    if (patterns[key->type])
        json_put_text(arena, schema, "pattern",
                      arena_format(arena, "^(%s%s|" EXPANDED ")$", patterns[key->type],
                                   key->is_limit ? "|none" : ""));
    else if (!key->choices)
        json_put_integer(arena, schema, "minLength", 1);
    return schema;
}

static struct json *describe(struct arena *arena, const struct key *key)
{
    struct json *schema = scalar(arena, key);
    if (key->shape != SHAPE_SINGLE) {
        bool is_map = key->type == TYPE_ASSIGNMENT;
        struct json *item = schema;
        schema = typed(arena, is_map ? "object" : "array");
        json_put(schema, is_map ? "additionalProperties" : "items", item);
    }
    json_put_text(arena, schema, "description", key->help);
    if (key->fallback && key->type == TYPE_SWITCH)
        json_put_bool(arena, schema, "default", text_equal(key->fallback, "true"));
    else if (key->fallback)
        json_put_text(arena, schema, "default", key->fallback);
    return schema;
}

/* The "properties" of the object `name`, which is made if it is new. */
static struct json *descend(struct arena *arena, struct json *properties, const char *name)
{
    const char *dot = strrchr(name, '.');
    const char *last_part = dot ? dot + 1 : name;
    if (dot)
        properties =
            descend(arena, properties, arena_copy_bytes(arena, name, (size_t)(dot - name)));
    struct json *object = json_get(properties, last_part);
    if (object)
        return json_get(object, "properties");
    bool has_short_forms = text_equal(name, READER_SANDBOX_KEY);
    object = typed(arena, has_short_forms ? "boolean string object" : "object");
    json_put(properties, last_part, object);
    if (has_short_forms)
        put_choices(arena, object, &keys[KEY_COMMAND], SWITCH "|0|1|" EXPANDED);
    if (text_starts_with(name, "qodersbx"))
        json_put_bool(arena, object, "additionalProperties", false);
    return json_put_object(arena, object, "properties");
}

struct json *schema_build(struct arena *arena)
{
    struct json *root = json_new(arena, JSON_OBJECT);
    json_put_text(arena, root, "$schema", "http://json-schema.org/draft-07/schema#");
    json_put_text(arena, root, "title", "qodersbx settings");
    json_put_text(arena, root, "type", "object");
    struct json *properties = json_put_object(arena, root, "properties");
    EACH_KEY (id) {
        const char *name = keys[id].name;
        const char *dot = strrchr(name, '.');
        const char *parent = arena_copy_bytes(arena, name, (size_t)(dot - name));
        json_put(descend(arena, properties, parent), dot + 1, describe(arena, &keys[id]));
    }
    return root;
}
