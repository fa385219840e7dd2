/* Reads one file of the managed policy. Nothing under `require` is ever passed over. */
#include "base/path.h"
#include "base/spelling.h"
#include "formats/json_lenient.h"
#include "policy/managed/managed.h"
#include "policy/settings/reader.h"

#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

struct policy_reader {
    struct arena *arena;
    const struct settings *settings;
    struct managed_file *file;
    struct error *error;
    struct strings seen;
};

static bool fail_at(struct policy_reader *reader, const struct json *json, const char *name,
                    const char *cause)
{
    return error_set(reader->error, "line %u: %.200s: %s", json->line, name, cause);
}

static bool check_new(struct policy_reader *reader, const struct json *json, const char *name)
{
    if (strings_contain(&reader->seen, name))
        return fail_at(reader, json, name, "the key is repeated; keep one");
    strings_add(reader->arena, &reader->seen, name);
    return true;
}

/* What "~" stands for. The user sets HOME, so it must neither lift a denial nor lead to a folder
 * that is someone else's. */
static struct strings homes_for(struct policy_reader *reader, enum key_type type)
{
    const char *named = reader->settings->home;
    struct strings homes = {0};
    struct stat status;
    bool is_own = stat(named, &status) == 0 && status.st_uid == geteuid() && named[1];
    if (is_own || type == TYPE_GLOB)
        strings_add(reader->arena, &homes, named);
    const struct passwd *user = !is_own || type == TYPE_GLOB ? getpwuid(geteuid()) : NULL;
    if (user && *user->pw_dir == '/')
        strings_add_once(reader->arena, &homes, path_resolve(reader->arena, user->pw_dir));
    return homes;
}

static bool expand_paths(struct policy_reader *reader, enum key_type type, struct value *value)
{
    struct path_expansion expansion = {.base = reader->settings->workspace.identity};
    struct setting_list written = value->items;
    struct strings homes = {0};
    value->items = (struct setting_list){0};
    EACH (item, &written) {
        if (*item->value == '~' && !homes.count)
            homes = homes_for(reader, type);
        for (size_t i = 0; i < (*item->value == '~' ? homes.count : 1); i++) {
            expansion.home = homes.count ? homes.items[i] : NULL;
            const char *path =
                expand_path(reader->arena, &expansion, item->value, type, reader->error);
            if (!path)
                return error_wrap(reader->error, "line %u: %s", value->line, value->spelling);
            PUSH(reader->arena, &value->items, (struct setting){path, item->origin});
        }
    }
    return true;
}

static bool read_requirement(struct policy_reader *reader, const struct json *json,
                             enum requirement_id id, const char *name)
{
    struct requirement requirement = requirements_get(id);
    struct value *value = &reader->file->required[id];
    enum key_type type = requirement.key.type;
    if (requirement.takes_switch && json->type == JSON_BOOL) {
        *value = (struct value){
            .is_set = !json->truth, .number = json->truth, .text = json->truth ? "true" : "false"};
        return true;
    }
    if (requirement.takes_switch && json->type != JSON_ARRAY)
        return fail_at(reader, json, name, "expected true, false or a list");
    return reader_read_fixed(reader->arena, json, &requirement.key, name, reader->file->path, value,
                             reader->error) &&
           ((type != TYPE_PATH && type != TYPE_GLOB) || expand_paths(reader, type, value));
}

static bool refuse_unknown(struct policy_reader *reader, const struct json *json, const char *name)
{
    const char *key = text_after(name, "require.");
    struct strings known = {0};
    EACH_REQUIREMENT(id)
    strings_add(reader->arena, &known, requirements_get(id).key.name);
    return fail_at(reader, json, name,
                   arena_format(reader->arena, "unknown key; the nearest known one is %s",
                                spelling_nearest(key, &known)));
}

static bool read_required(struct policy_reader *reader, const struct json *object,
                          const char *parent)
{
    if (object->type != JSON_OBJECT && object->type != JSON_NULL)
        return fail_at(reader, object, parent, "expected an object");
    JSON_EACH (member, object) {
        const char *name = arena_format(reader->arena, "%s.%s", parent, member->key);
        enum requirement_id id = 0;
        while (id < REQUIRE_COUNT &&
               !text_equal(requirements_get(id).key.name, text_after(name, "require.")))
            id++;
        if (!check_new(reader, member, name))
            return false;
        bool is_group = text_equal(name, "require.limits") || text_equal(name, "require.audit");
        bool is_read = is_group              ? read_required(reader, member, name)
                       : id == REQUIRE_COUNT ? refuse_unknown(reader, member, name)
                                             : member->type == JSON_NULL ||
                                                   read_requirement(reader, member, id, name);
        if (!is_read)
            return false;
    }
    return true;
}

/* On the host none of the requirements would hold, so each one implies the sandbox. */
static bool confines(const struct value *required)
{
    if (required[REQUIRE_SANDBOX].is_set)
        return required[REQUIRE_SANDBOX].number;
    EACH_REQUIREMENT(id)
    if (required[id].is_set && id < REQUIRE_RULES &&
        (requirements_get(id).key.type != TYPE_SWITCH || !required[id].number))
        return true;
    return false;
}

static bool read_top(struct policy_reader *reader, const struct json *root)
{
    /* Such as a file that was cut short. */
    if (root->type != JSON_OBJECT || !root->line)
        return error_set(reader->error, "expected an object, such as {\"require\": {}}");
    JSON_EACH (member, root) {
        if (!check_new(reader, member, member->key))
            return false;
        if (text_equal(member->key, "require")) {
            if (!read_required(reader, member, member->key))
                return false;
        } else if (!text_equal(member->key, "defaults") && !text_equal(member->key, "$schema")) {
            return fail_at(reader, member, member->key,
                           "unknown key; a policy holds \"defaults\" and \"require\"");
        }
    }
    reader->file->confines = confines(reader->file->required);
    return true;
}

bool managed_parse(struct arena *arena, const struct settings *settings, const char *bytes,
                   size_t length, struct managed_file *file, struct error *error)
{
    struct policy_reader reader = {
        .arena = arena, .settings = settings, .file = file, .error = error};
    struct json_document document;
    if (!json_lenient_parse(arena, bytes, length, &document, error) ||
        !read_top(&reader, document.root))
        return error_wrap(error, "%s", file->path);
    const struct json *defaults = json_get(document.root, "defaults");
    if (!defaults || defaults->type == JSON_NULL)
        return true;
    file->defaults = layer_new(arena, RANK_MANAGED, file->path);
    return reader_read(arena, defaults, file->defaults, error);
}
