#include "policy/settings/preset_merge.h"

#include "base/event.h"
#include "base/path.h"
#include "base/state.h"
#include "policy/settings/agent_setup.h"
#include "policy/settings/expand.h"
#include "policy/settings/network_mode.h"
#include "policy/settings/preset.h"

#include <stdlib.h>
#include <string.h>

/* A preset names what a machine may have, so what this one lacks is passed over in silence. */
static const char *find_path(struct preset_merge *to, const char *text, enum key_type type)
{
    struct path_expansion expansion = {.base = to->settings->workspace.identity,
                                       .home = to->settings->home};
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

static void add_item(struct preset_merge *to, enum key_id id, struct setting item,
                     enum layer_rank rank)
{
    struct value *values = to->merged->values;
    enum key_type type = keys[id].type;
    bool opens_network =
        text_starts_with(keys[id].name, "qodersbx.network.") && id != KEY_DENY_DOMAINS;
    if (id == KEY_KEYS) {
        PUSH(to->arena, &to->keys,
             (struct preset_key){item, network_mode_overrules_preset(to->merged, rank)});
        return;
    }
    if (type == TYPE_PATH || type == TYPE_GLOB)
        item.value = find_path(to, item.value, type);
    if (!item.value || (opens_network && network_mode_overrules_preset(to->merged, rank)))
        return;
    if (id == KEY_PASS_ENV && !getenv(item.value))
        return;
    if ((id == KEY_PASS_ENV || id == KEY_SET_ENV) &&
        (names_variable(&values[KEY_SET_ENV].items, item.value) ||
         names_variable(&values[KEY_PASS_ENV].items, item.value)))
        return;
    struct setting_list *list = id == KEY_ALLOW_DOMAINS    ? &to->domains
                                : id == KEY_ALLOW_REQUESTS ? &to->requests
                                                           : &values[id].items;
    PUSH(to->arena, list, item);
}

static void add_login(struct preset_merge *to, const struct preset *preset, const char *origin)
{
    struct login_folder login = {
        .source = arena_format(to->arena, "%s/logins/%s", state_folder(to->arena), preset->name),
        .target = path_join(to->arena, AGENT_LOGINS, preset->name),
        .origin = origin,
    };
    PUSH(to->arena, &to->settings->logins, login);
    EACH (name, &preset->login_variables) {
        const char *assignment = arena_format(to->arena, "%s=%s", *name, login.target);
        add_item(to, KEY_SET_ENV, (struct setting){assignment, origin}, RANK_FLAGS);
    }
}

static void warn(struct preset_merge *to, const struct preset *preset, const char *origin)
{
    struct strings passed = {0};
    EACH (name, &to->merged->values[KEY_PASS_ENV].items)
        if (name->origin == origin)
            strings_add(to->arena, &passed, name->value);
    if (preset->warning)
        event_warning("%s %s", origin, preset->warning);
    else if (preset->program && passed.count)
        event_warning("%s hands over %s: the agent's commands can read it too", origin,
                      strings_join(to->arena, &passed, " and "));
}

static void add_preset(struct preset_merge *to, const struct preset *preset, enum layer_rank rank)
{
    if (strings_contain(&to->names, preset->name))
        return;
    strings_add(to->arena, &to->names, preset->name);
    if (preset->file)
        strings_add(to->arena, &to->files, preset->file);
    const char *origin = arena_format(to->arena, "preset %s", preset->name);
    EACH_KEY (id)
        EACH (item, &preset->layer->values[id].items)
            add_item(to, id, (struct setting){item->value, origin}, rank);
    if (preset->login_variables.count)
        add_login(to, preset, origin);
    if (to->settings->enabled && !strings_contain(&to->warned, preset->name))
        warn(to, preset, origin);
}

static bool add_agent(struct preset_merge *to, const struct preset *preset, struct error *error)
{
    struct settings *settings = to->settings;
    if (settings->enabled) {
        settings->agent = agent_setup_read(to->arena, settings, preset, error);
        if (!settings->agent)
            return false;
        const char *origin = arena_format(to->arena, "preset %s", preset->name);
        EACH (key, &settings->agent->keys)
            add_item(to, KEY_KEYS, (struct setting){*key, origin}, RANK_FLAGS);
    }
    add_preset(to, preset, RANK_FLAGS);
    return true;
}

bool preset_merge_add_presets(struct preset_merge *to, const char *agent, struct error *error)
{
    struct preset preset;
    if (agent &&
        (preset_find_agent(to->arena, agent, &preset, error) ? !add_agent(to, &preset, error)
                                                             : error->code != ENOENT))
        return false;
    const struct value *named = &to->merged->values[KEY_PRESETS];
    for (size_t i = named->items.count; i--;) { /* the highest source first */
        const struct setting *name = &named->items.items[i];
        if (!preset_load(to->arena, name->value, &preset, error))
            return error_wrap(error, "%s", name->origin);
        add_preset(to, &preset, i < named->file_count ? named->file_rank : RANK_FLAGS);
    }
    return true;
}
