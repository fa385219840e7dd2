#include "policy/settings/preset.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/settings/reader.h"
#include "policy/settings/workspace.h"

#include <dirent.h>
#include <string.h>

#define BUILT_IN "config/presets/"
enum { PRESET_VERSION = 1 };

static const char *user_folder(struct arena *arena)
{
    return path_join(arena, workspace_config_folder(arena), "qodersbx/presets");
}

static void add_name(struct arena *arena, struct strings *names, const char *file)
{
    if (file && *file != '.' && text_ends_with(file, ".json"))
        strings_add(arena, names, arena_copy_bytes(arena, file, strlen(file) - strlen(".json")));
}

struct strings preset_names(struct arena *arena)
{
    struct strings names = {0};
    for (const struct embedded_file *file = embedded_files; file->name; file++)
        add_name(arena, &names, text_after(file->name, BUILT_IN));
    DIR *listing = opendir(user_folder(arena));
    if (listing) {
        for (struct dirent *entry; (entry = readdir(listing));)
            add_name(arena, &names, entry->d_name);
        closedir(listing);
    }
    strings_sort(&names);
    return names;
}

const char *preset_text(struct arena *arena, const struct json *value)
{
    AUTO_BUFFER struct buffer text = {0};
    if (value->type == JSON_OBJECT)
        json_write(value, JSON_ONE_LINE, &text);
    else
        JSON_EACH (line, value)
            buffer_format(&text, "%s\n", json_text(line) ?: "");
    return json_text(value) ?: text_trim(arena, buffer_text(&text));
}

static bool read_list(struct arena *arena, const struct json *json, struct strings *list,
                      struct error *error)
{
    if (!json || json->type == JSON_NULL)
        return true;
    bool valid = json->type == JSON_ARRAY;
    JSON_EACH (item, json) {
        valid = valid && (json_text(item) || item->type == JSON_OBJECT);
        strings_add(arena, list, preset_text(arena, item));
    }
    return valid || error_set(error, "line %u: preset.%s: expected a list of strings", json->line,
                              json->key);
}

static bool read_header(struct arena *arena, const struct json *header, struct preset *preset,
                        struct error *error)
{
    const struct {
        const char *key;
        const char **text;
    } fields[] = {{"description", &preset->description},
                  {"warning", &preset->warning},
                  {"program", &preset->program},
                  {"install", &preset->install}};
    if (json_number(json_get(header, "version"), PRESET_VERSION) != PRESET_VERSION)
        return error_set(error, "preset.version is not 1; a later qodersbx may read it");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const struct json *json = json_get(header, fields[i].key);
        *fields[i].text = json_text(json);
        if (json && json->type != JSON_NULL && !*fields[i].text)
            return error_set(error, "line %u: preset.%s: expected a string", json->line,
                             fields[i].key);
    }
    preset->header = header;
    const struct json *ignores = json_get(header, "ignoresShell");
    preset->ignores_shell =
        json_is_true(ignores) ||
        (json_text(ignores) && text_equal(layer_switch_word(arena, ignores->text), "true"));
    return read_list(arena, json_get(header, "loginVariables"), &preset->login_variables, error) &&
           read_list(arena, json_get(header, "arguments"), &preset->arguments, error);
}

static bool check_keys(const struct layer *layer, struct error *error)
{
    EACH_KEY (id) {
        const struct value *value = &layer->values[id];
        if (value->is_set && !keys[id].in_presets)
            return error_set(error,
                             "line %u: %s: a preset holds only paths, variables, keys, domains and "
                             "ports; move this key to your settings",
                             value->line, value->spelling);
    }
    return true;
}

bool preset_load(struct arena *arena, const char *name, struct preset *preset, struct error *error)
{
    const char *path = arena_format(arena, "%s/%s.json", user_folder(arena), name);
    const char *origin = path;
    size_t length;
    const char *text = file_read(arena, path, READER_MAX_BYTES, &length);
    if (!text && !reader_is_missing())
        return reader_explain(path, error);
    if (!text) {
        const struct embedded_file *file =
            embedded_find(arena_format(arena, BUILT_IN "%s.json", name));
        if (!file) {
            struct strings names = preset_names(arena);
            return error_set(error, "there is no preset \"%s\"; choose from %s, or write %s", name,
                             strings_join(arena, &names, ", "), path);
        }
        origin = arena_format(arena, "preset %s", name);
        text = file->bytes;
        length = file->length;
    }
    *preset = (struct preset){.name = name,
                              .file = origin == path ? path : NULL,
                              .layer = layer_new(arena, RANK_DEFAULT, origin)};
    if (!reader_parse(arena, text, length, preset->layer, error))
        return false;
    return (read_header(arena, json_get(preset->layer->document, "preset"), preset, error) &&
            check_keys(preset->layer, error)) ||
           error_wrap(error, "%s", origin);
}

struct strings preset_agents(struct arena *arena)
{
    struct strings names = preset_names(arena);
    struct strings agents = {0};
    EACH (name, &names) {
        struct preset preset = {0};
        struct error ignored;
        if (preset_load(arena, *name, &preset, &ignored) && preset.program)
            strings_add(arena, &agents, *name);
    }
    return agents;
}

bool preset_find_agent(struct arena *arena, const char *word, struct preset *preset,
                       struct error *error)
{
    const char *wanted = path_name(word);
    struct strings names = preset_names(arena);
    *preset = (struct preset){0};
    EACH (name, &names) {
        struct preset each = {0};
        if (!preset_load(arena, *name, &each, error))
            return false;
        if (each.program && (text_equal(*name, wanted) ||
                             (!preset->name && text_equal(path_name(each.program), wanted))))
            *preset = each;
    }
    if (preset->name)
        return true;
    struct strings agents = preset_agents(arena);
    error_set(error, "%s is not an agent with a preset; those are %s", word,
              strings_join(arena, &agents, ", "));
    error->code = ENOENT;
    return false;
}
