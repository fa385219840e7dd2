#include "policy/settings/schema.h"

#include "policy/managed/requirements.h"
#include "policy/settings/command_rule.h"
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
    [TYPE_PORT] = "[0-9]+",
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

/* One of the key's choices, or else a string that fits `others` if that is set, or what is no
 * string. */
static void put_choices(struct arena *arena, struct json *schema, const struct key *key,
                        const char *others)
{
    struct json *forms = json_put_array(arena, schema, "anyOf");
    struct json *list = json_put_array(arena, json_put_object(arena, forms, NULL), "enum");
    if (others)
        json_put_text(arena, json_put_object(arena, forms, NULL), "pattern",
                      arena_format(arena, "^(%s)$", others));
    else
        json_put_text(arena, list, NULL, NULL);
    for (const char *const *choice = key->choices; *choice; choice++)
        json_put_text(arena, list, NULL, *choice);
    if (key->type == TYPE_BACKEND)
        for (const struct foreign_backend *each = keys_foreign_backends; each->name; each++)
            json_put_text(arena, list, NULL, each->name);
}

static struct json *closed_object(struct arena *arena, struct json *object)
{
    json_put_bool(arena, object, "additionalProperties", false);
    return json_put_object(arena, object, "properties");
}

static struct json *rule(struct arena *arena)
{
    struct json *schema = json_new(arena, JSON_OBJECT);
    json_put_text(arena, schema, "type", "object");
    json_put_text(arena, json_put_array(arena, schema, "required"), NULL, "match");
    struct json *properties = closed_object(arena, schema);
    json_put_text(arena, json_put_object(arena, properties, "match"), "type", "string");
    struct json *actions =
        json_put_array(arena, json_put_object(arena, properties, "action"), "enum");
    for (enum rule_action action = ACTION_NONE; action <= ACTION_DENY; action++)
        json_put_text(arena, actions, NULL, command_rule_action_name(action));
    json_put(properties, "reason", typed(arena, "string"));
    json_put(properties, "with", typed(arena, "object"));
    return schema;
}

static struct json *grant(struct arena *arena)
{
    struct json *schema = typed(arena, "object");
    struct json *properties = closed_object(arena, schema);
    json_put(properties, "hosts", typed(arena, "array"));
    json_put(properties, "command", typed(arena, "array"));
    JSON_EACH (list, properties)
        json_put_text(arena, json_put_object(arena, list, "items"), "type", "string");
    json_put(properties, "baseUrlEnv", typed(arena, "string"));
    return schema;
}

static struct json *scalar(struct arena *arena, const struct key *key)
{
    if (key->type == TYPE_KEY)
        return grant(arena);
    if (key->type == TYPE_RULE)
        return rule(arena);
    if (key->type == TYPE_ASSIGNMENT)
        return typed(arena, "string number boolean");
    bool is_numeric = key->type >= TYPE_FIRST_NUMERIC;
    bool has_fraction = key->type == TYPE_CPUS || key->type == TYPE_TIME;
    const char *numeric = has_fraction ? "number string" : "integer string";
    const char *plain = key->type == TYPE_SWITCH ? "boolean string" : "string";
    struct json *schema = typed(arena, is_numeric ? numeric : plain);
    if (key->choices)
        put_choices(arena, schema, key, key->is_literal ? NULL : EXPANDED);
    if (is_numeric)
        json_put_integer(arena, schema, "exclusiveMinimum", 0);
    if (key->type == TYPE_PORT || key->type == TYPE_PORT_PAIR)
        json_put_integer(arena, schema, "maximum", UINT16_MAX);
    if (patterns[key->type])
        json_put_text(arena, schema, "pattern",
                      arena_format(arena, "^(%s%s%s)$", patterns[key->type],
                                   key->is_limit ? "|none" : "",
                                   key->is_literal ? "" : "|" EXPANDED));
    else if (!key->choices)
        json_put_integer(arena, schema, "minLength", 1);
    return schema;
}

static struct json *describe(struct arena *arena, const struct key *key)
{
    struct json *schema = scalar(arena, key);
    if (key->shape != SHAPE_SINGLE) {
        bool is_map = key->type == TYPE_ASSIGNMENT || key->type == TYPE_KEY;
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

static struct json *start(struct arena *arena, const char *title)
{
    struct json *root = json_new(arena, JSON_OBJECT);
    json_put_text(arena, root, "$schema", "http://json-schema.org/draft-07/schema#");
    json_put_text(arena, root, "title", title);
    json_put_text(arena, root, "type", "object");
    return root;
}

struct json *schema_build(struct arena *arena)
{
    struct json *root = start(arena, "qodersbx settings");
    struct json *properties = json_put_object(arena, root, "properties");
    EACH_KEY (id) {
        const char *name = keys[id].name;
        const char *dot = strrchr(name, '.');
        const char *parent = arena_copy_bytes(arena, name, (size_t)(dot - name));
        json_put(descend(arena, properties, parent), dot + 1, describe(arena, &keys[id]));
    }
    return root;
}

struct json *schema_build_policy(struct arena *arena)
{
    struct json *root = start(arena, "qodersbx managed policy");
    struct json *properties = closed_object(arena, root);
    json_put(properties, "$schema", typed(arena, "string"));
    struct json *required =
        closed_object(arena, json_put(properties, "require", typed(arena, "object")));
    EACH_REQUIREMENT(id)
    {
        struct requirement requirement = requirements_get(id);
        struct json *schema = describe(arena, &requirement.key);
        const char *name;
        const char *group = requirements_group(id, &name);
        if (group && !json_get(required, group))
            closed_object(arena, json_put(required, group, typed(arena, "object")));
        if (requirement.takes_switch)
            json_put_text(arena, json_get(schema, "type"), NULL, "boolean");
        json_put(group ? json_get(json_get(required, group), "properties") : required, name,
                 schema);
    }
    struct json *defaults = json_put(properties, "defaults", schema_build(arena));
    json_remove(defaults, json_get(defaults, "$schema"));
    return root;
}
