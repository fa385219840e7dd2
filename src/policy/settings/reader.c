#include "policy/settings/reader.h"

#include "base/event.h"
#include "base/spelling.h"
#include "formats/json_lenient.h"
#include "policy/settings/command_rule.h"
#include "policy/settings/key_grant.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WARNINGS = 8 };

struct reader {
    struct arena *arena;
    struct layer *layer;
    struct value *lone; /* in place of the layer */
    const char *origin;
    bool is_fixed; /* it has no variables and no unknown keys */
    struct error *error;
    const struct path_expansion *expansion; /* NULL: variables wait for trust */
    struct strings seen;                    /* the keys of ours so far */
    unsigned warnings;
};

static bool locate(struct reader *reader, const struct json *json, const char *name)
{
    return error_wrap(reader->error, "line %u: %s", json->line, name);
}

static bool wrong_type(struct reader *reader, const struct json *json, const char *name,
                       const char *wanted)
{
    static const char *const found[] = {"null",     "a boolean", "a number",
                                        "a string", "a list",    "an object"};
    error_set(reader->error, "expected %s, not %s", wanted, found[json->type]);
    return locate(reader, json, name);
}

static bool repeated(struct reader *reader, const struct json *json, const char *name)
{
    error_set(reader->error, "the key is repeated; keep one");
    return locate(reader, json, name);
}

/* `*text` is NULL where the value says nothing. A path's variables expand later, with its base. */
static bool expand(struct reader *reader, const struct json *json, const struct key *key,
                   const char *name, const char **text)
{
    *text = json->text;
    if (strlen(*text) != json->length)
        return error_set(reader->error, "line %u: %s: the value holds a NUL", json->line, name);
    if (reader->is_fixed && key->type != TYPE_ASSIGNMENT && strchr(*text, '$'))
        return error_set(reader->error, "line %u: %s: no variable is expanded here; write it out",
                         json->line, name);
    if (key->is_literal || !strchr(*text, '$'))
        return true;
    const char *chosen = expand_defaults(reader->arena, *text);
    if (*chosen && (key->type == TYPE_PATH || key->type == TYPE_GLOB))
        return true;
    *text = NULL;
    if (strchr(chosen, '$') && !reader->expansion)
        reader->layer->withheld[key - keys] = name;
    else if (*chosen)
        return (*text = expand_text(reader->arena, reader->expansion, chosen, reader->error)) ||
               locate(reader, json, name);
    return true;
}

static struct value *value_of(struct reader *reader, const struct key *key)
{
    return reader->lone ? reader->lone : &reader->layer->values[key - keys];
}

static bool put(struct reader *reader, const struct json *json, const struct key *key,
                const char *name, const char *text)
{
    struct value *value = value_of(reader, key);
    if (!value->is_set)
        *value = (struct value){.spelling = name, .line = json->line};
    if (layer_put_value(reader->arena, key, value, text, reader->origin, reader->error))
        return true;
    /* The message would repeat the variable's value. */
    if (json->type == JSON_STRING && !key->is_literal && strchr(json->text, '$') &&
        !text_equal(text, json->text))
        error_set(reader->error, "\"%.80s\" expands to a value that this key does not take",
                  json->text);
    return locate(reader, json, name);
}

static bool read_rule(struct reader *reader, const struct json *json, const struct key *key,
                      const char *name)
{
    const char *text = command_rule_read(reader->arena, json, reader->error);
    if (!text)
        return locate(reader, json, name);
    const struct json *with = text_ends_with(text, "}") ? json_get(json, "with") : NULL;
    AUTO_ARENA struct arena scratch = {0};
    return (!with || reader_read_with(&scratch, with, layer_new(&scratch, RANK_FLAGS, NULL),
                                      reader->error)) &&
           put(reader, json, key, name, text);
}

static bool read_key(struct reader *reader, const struct json *json, const struct key *key,
                     const char *name)
{
    if (json->type == JSON_NULL)
        return true;
    const char *text = key_grant_read(reader->arena, json, reader->error);
    return text ? put(reader, json, key, name, text) : locate(reader, json, name);
}

static bool read_scalar(struct reader *reader, const struct json *json, const struct key *key,
                        const char *name)
{
    enum key_type type = key->type;
    bool is_numeric = type >= TYPE_FIRST_NUMERIC;
    const char *text = NULL;
    if (json->type == JSON_STRING) {
        if (!expand(reader, json, key, name, &text))
            return false;
    } else if (json->type == JSON_BOOL && (type == TYPE_SWITCH || type == TYPE_ASSIGNMENT)) {
        text = json->truth ? "true" : "false";
    } else if (json->type == JSON_NUMBER && (is_numeric || type == TYPE_ASSIGNMENT)) {
        text = json->text;
        /* Other spellings, such as 1.50, stay as they are in trust's digests. */
        if (is_numeric && strpbrk(text, "eE"))
            text = arena_format(reader->arena, "%.15g", json_number(json, 0));
        else if (is_numeric && text_ends_with(text, ".0"))
            text = arena_copy_bytes(reader->arena, text, json->length - strlen(".0"));
    } else if (json->type != JSON_NULL) {
        return wrong_type(reader, json, name,
                          type == TYPE_SWITCH ? "true or false"
                          : is_numeric        ? "a number or a string"
                                              : "a string");
    }
    if (text && type == TYPE_ASSIGNMENT)
        text = arena_format(reader->arena, "%s=%s", strchr(json->key, '=') ? "" : json->key, text);
    return !text || put(reader, json, key, name, text);
}

static int compare_members(const void *a, const void *b)
{
    const struct json *first = a;
    const struct json *second = b;
    int order = strcmp(first->key, second->key);
    return order ? order : (int)first->line - (int)second->line;
}

/* By sorting, since a hostile file can hold a hundred thousand. */
static bool check_members_differ(struct reader *reader, const struct json *object, const char *name)
{
    VECTOR(struct json) members = {0};
    JSON_EACH (member, object)
        PUSH(reader->arena, &members, *member);
    if (members.count)
        qsort(members.items, members.count, sizeof *members.items, compare_members);
    for (size_t i = 1; i < members.count; i++) {
        const struct json *member = &members.items[i];
        if (text_equal(member[-1].key, member->key))
            return repeated(reader, member,
                            arena_format(reader->arena, "%s.%s", name, member->key));
    }
    return true;
}

static bool read_value(struct reader *reader, const struct json *json, const struct key *key,
                       const char *name)
{
    if (key->shape == SHAPE_SINGLE)
        return read_scalar(reader, json, key, name);
    *value_of(reader, key) = (struct value){
        .is_set = true, .origin = reader->origin, .spelling = name, .line = json->line};
    bool is_map = key->type == TYPE_ASSIGNMENT || key->type == TYPE_KEY;
    if (json->type != (is_map ? JSON_OBJECT : JSON_ARRAY))
        return wrong_type(reader, json, name, is_map ? "an object" : "a list");
    JSON_EACH (item, json)
        if (!(key->type == TYPE_RULE  ? read_rule
              : key->type == TYPE_KEY ? read_key
                                      : read_scalar)(reader, item, key, name))
            return false;
    return !is_map || check_members_differ(reader, json, name);
}

static bool read_short_form(struct reader *reader, const struct json *json)
{
    if (json->type == JSON_BOOL)
        return read_value(reader, json, &keys[KEY_ENABLED], READER_SANDBOX_KEY);
    if (json->type != JSON_STRING)
        return wrong_type(reader, json, READER_SANDBOX_KEY,
                          "true, false, a backend's name or an object");
    const char *text;
    if (!expand(reader, json, &keys[KEY_ENABLED], READER_SANDBOX_KEY, &text))
        return false;
    if (!text)
        return true;
    const char *state = layer_switch_word(reader->arena, text);
    if (!state && !put(reader, json, &keys[KEY_COMMAND], READER_SANDBOX_KEY, text))
        return error_hint(reader->error, "or write true or false");
    return put(reader, json, &keys[KEY_ENABLED], READER_SANDBOX_KEY, state ? state : "true");
}

/* `prefix` is "" or ends in a dot. */
static struct strings names_under(struct arena *arena, const char *prefix)
{
    struct strings names = {0};
    EACH_KEY (id) {
        const char *rest = text_after(keys[id].name, prefix);
        if (rest)
            strings_add_once(arena, &names, arena_copy_bytes(arena, rest, strcspn(rest, ".")));
    }
    return names;
}

/* A known key that was put at the wrong level, or written with dots. */
static const char *misplaced_key(const char *dotted_name, const char *last_part)
{
    EACH_KEY (id)
        if (text_equal(keys[id].name, dotted_name) ||
            text_equal(strrchr(keys[id].name, '.') + 1, last_part))
            return keys[id].name;
    return NULL;
}

/* Objects that other programs share get a warning only for what is plainly meant for us. */
static void warn_unknown(struct reader *reader, const struct json *json, const char *prefix,
                         const struct strings *known)
{
    if (reader->warnings == MAX_WARNINGS)
        return;
    const char *name = arena_format(reader->arena, "%s%.80s", prefix, json->key);
    bool is_ours =
        text_starts_with(prefix, "qodersbx.") || text_starts_with(prefix, READER_SANDBOX_KEY ".");
    const char *meant = misplaced_key(name, is_ours ? json->key : NULL);
    /* In a policy's defaults, "network" is written as it is under "require". */
    struct strings ours = reader->layer->rank == RANK_MANAGED && !*prefix
                              ? names_under(reader->arena, "qodersbx.")
                              : (struct strings){0};
    if (strings_contain(&ours, json->key))
        meant = arena_format(reader->arena, "qodersbx.%s", json->key);
    const char *near = (is_ours ? spelling_nearest : spelling_guess)(json->key, known);
    if (!meant && !near)
        return;
    reader->warnings++;
    reader->layer->has_unknown_key = true;
    event_warning("%s: line %u: unknown key %s is ignored; the nearest known one is %s%s",
                  reader->layer->origin, json->line, name,
                  meant ? meant : arena_format(reader->arena, "%s%s", prefix, near),
                  strchr(json->key, '.') ? ", written as nested objects" : "");
}

static bool read_object(struct reader *reader, const struct json *object, const char *prefix);

static bool read_member(struct reader *reader, const struct json *json, const char *name)
{
    if (strings_contain(&reader->seen, name))
        return repeated(reader, json, name);
    strings_add(reader->arena, &reader->seen, name);
    if (json->type == JSON_NULL)
        return true;
    EACH_KEY (id)
        if (text_equal(keys[id].name, name))
            return read_value(reader, json, &keys[id], name);
    if (json->type == JSON_OBJECT)
        return read_object(reader, json, arena_format(reader->arena, "%s.", name));
    if (text_equal(name, READER_SANDBOX_KEY))
        return read_short_form(reader, json);
    return wrong_type(reader, json, name, "an object");
}

/* Writable paths have no key under qodersbx, so "with" has one of its own. */
static bool read_other_in_with(struct reader *reader, const struct json *json, const char *prefix,
                               struct strings *known)
{
    static const char own[] = "allowedPaths";
    if (text_equal(prefix, "qodersbx.")) {
        if (text_equal(json->key, own))
            return read_member(reader, json, keys[KEY_ALLOW_PATHS].name);
        strings_add(reader->arena, known, own);
    }
    return error_set(reader->error, "line %u: unknown key %.80s; the nearest known one is %s",
                     json->line, json->key, spelling_nearest(json->key, known));
}

static bool read_object(struct reader *reader, const struct json *object, const char *prefix)
{
    struct strings known = names_under(reader->arena, prefix);
    JSON_EACH (member, object) {
        if (strings_contain(&known, member->key)) {
            if (!read_member(reader, member,
                             arena_format(reader->arena, "%s%s", prefix, member->key)))
                return false;
        } else if (!reader->is_fixed) {
            warn_unknown(reader, member, prefix, &known);
        } else if (!read_other_in_with(reader, member, prefix, &known)) {
            return false;
        }
    }
    return true;
}

static void fold(struct value *into, struct value *other)
{
    if (!into->is_set)
        *into = *other;
    *other = (struct value){0};
}

static void unify_spellings(struct arena *arena, struct value *values)
{
    fold(&values[KEY_BACKEND], &values[KEY_COMMAND]);
    layer_add_items(arena, &values[KEY_ALLOW_PATHS].items, &values[KEY_FLAT_ALLOW_PATHS].items);
    fold(&values[KEY_ALLOW_PATHS], &values[KEY_FLAT_ALLOW_PATHS]);
    struct value *access = &values[KEY_NETWORK_ACCESS];
    fold(access, &values[KEY_FLAT_NETWORK_ACCESS]);
    if (access->is_set) {
        access->number = access->number ? NETWORK_FULL : NETWORK_OFF;
        access->text = keys[KEY_NETWORK].choices[access->number];
    }
    fold(&values[KEY_NETWORK], access);
}

static bool read_document(struct reader *reader)
{
    struct layer *layer = reader->layer;
    reader->origin = layer->origin;
    bool is_read = layer->document->type == JSON_OBJECT
                       ? read_object(reader, layer->document, "")
                       : wrong_type(reader, layer->document, "the top level", "an object");
    unify_spellings(reader->arena, layer->values);
    return is_read || error_wrap(reader->error, "%s", layer->origin);
}

bool reader_read(struct arena *arena, const struct json *document, struct layer *layer,
                 struct error *error)
{
    static const struct path_expansion freely = {0};
    bool is_projects = layer->rank == RANK_PROJECT || layer->rank == RANK_LOCAL;
    layer->document = document;
    return read_document(&(struct reader){
        .arena = arena, .layer = layer, .error = error, .expansion = is_projects ? NULL : &freely});
}

bool reader_parse(struct arena *arena, const char *bytes, size_t length, struct layer *layer,
                  struct error *error)
{
    struct json_document document;
    if (!json_lenient_parse(arena, bytes, length, &document, error)) {
        error_hint(error, "mend the JSON");
        return error_wrap(error, "%s", layer->origin);
    }
    return reader_read(arena, document.root, layer, error);
}

bool reader_read_fixed(struct arena *arena, const struct json *json, const struct key *key,
                       const char *name, const char *origin, struct value *value,
                       struct error *error)
{
    struct reader reader = {
        .arena = arena, .lone = value, .origin = origin, .is_fixed = true, .error = error};
    return read_value(&reader, json, key, name);
}

/* These decide about a command before its rule does, or are about no single command. */
static bool is_kept_from_rules(enum key_id id)
{
    return text_starts_with(keys[id].name, "qodersbx.commands.") ||
           text_starts_with(keys[id].name, "qodersbx.review.") || id == KEY_UNATTENDED ||
           id == KEY_EVENTS || id == KEY_IDLE_TIMEOUT;
}

bool reader_read_with(struct arena *arena, const struct json *with, struct layer *layer,
                      struct error *error)
{
    struct reader reader = {
        .arena = arena, .layer = layer, .origin = layer->origin, .is_fixed = true, .error = error};
    if (!read_object(&reader, with, "qodersbx."))
        return error_wrap(error, "a rule's \"with\"");
    EACH_KEY (id)
        if (layer->values[id].is_set && is_kept_from_rules(id))
            return error_set(error, "line %u: a rule's \"with\" cannot hold %s; move it out",
                             layer->values[id].line, keys[id].name);
    return true;
}

struct layer *reader_expand(struct arena *arena, const struct layer *layer,
                            const struct path_expansion *expansion, struct error *error)
{
    struct reader reader = {.arena = arena,
                            .layer = layer_new(arena, layer->rank, layer->origin),
                            .error = error,
                            .expansion = expansion,
                            .warnings = MAX_WARNINGS}; /* they were given the first time */
    reader.layer->document = layer->document;
    return read_document(&reader) ? reader.layer : NULL;
}

bool reader_is_missing(void)
{
    return errno == ENOENT || errno == ENOTDIR;
}

bool reader_explain(const char *path, struct error *error)
{
    if (errno == EFBIG)
        return error_set(error, "%s is larger than the limit of 1 MiB; shorten it", path);
    if (errno == EINVAL || errno == EISDIR || errno == ENXIO)
        return error_set(error, "%s is not a regular file; replace or remove it", path);
    return error_errno(error, "cannot read %s", path);
}
