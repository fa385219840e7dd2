/* Whether the managed policy would refuse the options or settings that we are about to propose. */
#include "base/event.h"
#include "base/path.h"
#include "policy/managed/bound.h"
#include "policy/plan/env_files.h"
#include "policy/settings/load.h"

#include <string.h>

/* Takes the options at the start of the text. What follows them is prose, or a second choice. */
static struct layer *read_options(struct arena *arena, const struct settings *settings,
                                  const char *remedy)
{
    struct layer *layer = layer_new(arena, RANK_FLAGS, NULL);
    const char *choice = strstr(remedy, ", or ");
    struct strings words = {0};
    struct error ignored;
    text_unquote(arena,
                 choice ? arena_copy_bytes(arena, remedy, (size_t)(choice - remedy)) : remedy, '*',
                 &words);
    for (size_t at = 0; at < words.count; at++) {
        const char *flag = text_equal(words.items[at], "-e") ? "--env" : words.items[at];
        enum key_id id = 0;
        while (id < KEY_COUNT && !text_equal(keys[id].flag, flag))
            id++;
        if (id == KEY_COUNT || (keys[id].operand && ++at == words.count))
            break;
        const char *text = keys[id].operand ? words.items[at] : "true";
        if (keys[id].type == TYPE_PATH && *text != '~')
            text = path_join(arena, settings->folder, text);
        layer_put(arena, layer, id, text, flag, &ignored);
    }
    return layer;
}

const char *bounds_try(struct arena *arena, const struct settings *settings, struct layer *layer)
{
    if (!settings->managed.count || !settings->asked)
        return NULL;
    struct layer_list layers = {0};
    PUSH(arena, &layers, layer);
    const struct value *asked = layer->values;
    struct settings widened;
    const struct settings *wider = &widened;
    struct error error;
    event_mute(true);
    bool is_loaded = load_widen(arena, settings, &layers, &widened, &error) &&
                     (!asked[KEY_ENV_FILES].is_set || env_files_apply(arena, &wider, &error));
    event_mute(false);
    /* A mode is proposed in place of the allowed domains, which would otherwise win. */
    if (asked[KEY_NETWORK].is_set)
        widened.network.mode = (enum network_mode)asked[KEY_NETWORK].number;
    return is_loaded ? bound_find_breach(arena, wider, NULL, &error) : NULL;
}

const char *bounds_forbid(struct arena *arena, const struct settings *settings, const char *remedy)
{
    const char *breach = settings->managed.count && remedy
                             ? bounds_try(arena, settings, read_options(arena, settings, remedy))
                             : NULL;
    return breach ? arena_format(arena, "%s forbids %s", breach, remedy) : NULL;
}
