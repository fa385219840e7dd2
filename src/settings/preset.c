#include "settings/preset.h"

#include "settings/expand.h"
#include "settings/reach.h"
#include "settings/reader.h"
#include "settings/workspace.h"
#include "util/embedded.h"
#include "util/file.h"
#include "util/path.h"
#include "util/say.h"
#include "util/state.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#define BUILT_IN "config/presets/"
#define LOGINS_INSIDE "/.qodersbx/logins"
enum { PRESET_VERSION = 1 };

static const char *user_folder(struct arena *arena)
{
    return path_join(arena, workspace_config_folder(arena), "qodersbx/presets");
}

static void add_name(struct arena *arena, struct strings *names, const char *file)
{
    if (file && *file != '.' && text_ends_with(file, ".json"))
        strings_add_once(arena, names,
                         arena_copy_bytes(arena, file, strlen(file) - strlen(".json")));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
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
    if (names.count)
        qsort((void *)names.items, names.count, sizeof *names.items, compare_names);
    return names;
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
        if (json && !*fields[i].text)
            return error_set(error, "line %u: preset.%s: expected a string", json->line,
                             fields[i].key);
    }
    const struct json *variables = json_get(header, "loginVariables");
    bool valid = !variables || variables->type == JSON_ARRAY;
    JSON_EACH (variable, variables) {
        valid = valid && json_text(variable);
        strings_add(arena, &preset->login_variables, json_text(variable));
    }
    return valid || error_set(error, "line %u: preset.loginVariables: expected a list of names",
                              variables->line);
}

static bool check_keys(const struct layer *layer, struct error *error)
{
    EACH_KEY (id) {
        const struct value *value = &layer->values[id];
        if (value->is_set && !keys[id].in_presets)
            return error_set(error,
                             "line %u: %s: a preset holds only paths, variables, domains and "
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
    *preset = (struct preset){.name = name, .layer = layer_new(arena, RANK_DEFAULT, origin)};
    const struct json *root = reader_parse(arena, text, length, preset->layer, error);
    if (!root)
        return false;
    return (read_header(arena, json_get(root, "preset"), preset, error) &&
            check_keys(preset->layer, error)) ||
           error_wrap(error, "%s", origin);
}

bool preset_find_agent(struct arena *arena, const char *word, struct preset *preset,
                       struct error *error)
{
    const char *wanted = path_name(word);
    struct strings names = preset_names(arena);
    struct strings agents = {0};
    struct preset by_program = {0};
    EACH (name, &names) {
        if (!preset_load(arena, *name, preset, error))
            return false;
        if (!preset->program)
            continue;
        if (text_equal(*name, wanted))
            return true;
        if (!by_program.name && text_equal(path_name(preset->program), wanted))
            by_program = *preset;
        strings_add(arena, &agents, *name);
    }
    *preset = by_program;
    if (preset->name)
        return true;
    error_set(error, "%s is not an agent with a preset; those are %s", word,
              strings_join(arena, &agents, ", "));
    error->code = ENOENT;
    return false;
}

struct application {
    struct arena *arena;
    struct layer *merged;
    struct setting_list *domains;
    struct settings *settings;
    struct strings done;
};

/* A preset names what a machine may have, so what this one lacks is passed over in silence. */
static const char *find_path(struct application *to, const char *text, enum key_type type)
{
    struct expansion expansion = {.base = to->settings->workspace, .home = to->settings->home};
    struct error ignored;
    const char *path = expand_path(to->arena, &expansion, text, type, &ignored);
    return path && (type == TYPE_GLOB || access(path, F_OK) == 0) ? path : NULL;
}

static bool names_variable(const struct setting_list *list, const char *assignment)
{
    size_t length = strcspn(assignment, "=");
    EACH (item, list)
        if (strcspn(item->value, "=") == length && strncmp(item->value, assignment, length) == 0)
            return true;
    return false;
}

static void add_item(struct application *to, enum key_id id, struct setting item,
                     enum layer_rank rank)
{
    struct value *values = to->merged->values;
    enum key_type type = keys[id].type;
    bool opens_network = id == KEY_ALLOW_DOMAINS || id == KEY_HOST_PORTS || id == KEY_PUBLISH;
    if (type == TYPE_PATH || type == TYPE_GLOB)
        item.value = find_path(to, item.value, type);
    /* A preset is below the source that names it. */
    if (!item.value || (opens_network && reach_is_overruled(to->merged, rank - 1)))
        return;
    if (id == KEY_PASS_ENV && !getenv(item.value))
        return;
    if ((id == KEY_PASS_ENV || id == KEY_SET_ENV) &&
        (names_variable(&values[KEY_SET_ENV].items, item.value) ||
         names_variable(&values[KEY_PASS_ENV].items, item.value)))
        return;
    struct setting_list *list = id == KEY_ALLOW_DOMAINS ? to->domains : &values[id].items;
    PUSH(to->arena, list, item);
}

static void add_login(struct application *to, const struct preset *preset, const char *origin)
{
    struct login_folder login = {
        .source = arena_format(to->arena, "%s/logins/%s", state_folder(to->arena), preset->name),
        .target = path_join(to->arena, LOGINS_INSIDE, preset->name),
        .origin = origin,
    };
    PUSH(to->arena, &to->settings->logins, login);
    EACH (name, &preset->login_variables) {
        const char *assignment = arena_format(to->arena, "%s=%s", *name, login.target);
        add_item(to, KEY_SET_ENV, (struct setting){assignment, origin}, RANK_FLAGS);
    }
}

static void apply(struct application *to, const struct preset *preset, enum layer_rank rank)
{
    if (strings_contain(&to->done, preset->name))
        return;
    strings_add(to->arena, &to->done, preset->name);
    const char *origin = arena_format(to->arena, "preset %s", preset->name);
    EACH_KEY (id)
        EACH (item, &preset->layer->values[id].items)
            add_item(to, id, (struct setting){item->value, origin}, rank);
    if (preset->login_variables.count)
        add_login(to, preset, origin);
    if (preset->warning && to->settings->enabled)
        say_warning("%s %s", origin, preset->warning);
}

bool preset_apply_all(struct arena *arena, const char *agent, struct layer *merged,
                      struct setting_list *domains, struct settings *settings, struct error *error)
{
    struct application to = {
        .arena = arena, .merged = merged, .domains = domains, .settings = settings};
    struct preset preset;
    if (agent && preset_find_agent(arena, agent, &preset, error))
        apply(&to, &preset, RANK_FLAGS);
    else if (agent && error->code != ENOENT)
        return false;
    const struct value *named = &merged->values[KEY_PRESETS];
    for (size_t i = named->items.count; i--;) { /* the highest source first */
        const struct setting *name = &named->items.items[i];
        if (!preset_load(arena, name->value, &preset, error))
            return error_wrap(error, "%s", name->origin);
        apply(&to, &preset, i < named->file_count ? named->file_rank : RANK_FLAGS);
    }
    return true;
}
