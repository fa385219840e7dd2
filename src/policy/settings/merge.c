#include "policy/settings/merge.h"

#include "policy/settings/settings.h"

#include "policy/settings/command_rule.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

struct layer *merge_defaults(struct arena *arena)
{
    struct layer *layer = layer_new(arena, RANK_DEFAULT, NULL);
    struct error error;
    EACH_KEY (id) {
        UNUSED bool valid =
            !keys[id].fallback || layer_put(arena, layer, id, keys[id].fallback, NULL, &error);
        assert(valid);
    }
    return layer;
}

static bool is_engine(const char *backend)
{
    return text_equal(backend, "docker") || text_equal(backend, "podman") ||
           text_equal(backend, "runsc");
}

static bool restricts(const struct key *key, const struct value *now, const struct value *asked)
{
    switch (key->leeway) {
    case LEEWAY_NONE:
        return false;
    case LEEWAY_ANY:
        return true;
    case LEEWAY_LOCAL_IMAGE:
    case LEEWAY_RESTRICTING_RULES:
        return !text_equal(asked->text, SETTINGS_HOST_IMAGE);
    case LEEWAY_TURN_ON:
        return asked->number;
    case LEEWAY_LOWER:
        return asked->number && (!now->number || asked->number <= now->number);
    case LEEWAY_STRICTER:
        return key->strictness[asked->number] >= key->strictness[now->number];
    case LEEWAY_NETWORK_OFF:
        return network_mode_is_off(asked->number);
    case LEEWAY_ENGINE:
        return is_engine(asked->text) && (!now->is_set || now->is_untrusted);
    }
    return false;
}

static bool changes_nothing(const struct value *now, const struct value *asked)
{
    if (asked->text)
        return text_equal(asked->text, now->text);
    return !asked->items.count && !now->items.count;
}

void merge_restrict(struct arena *arena, const struct layer *merged, struct layer *layer,
                    struct strings *left_out)
{
    EACH_KEY (id) {
        const struct value *now = &merged->values[id];
        struct value *asked = &layer->values[id];
        if (!asked->is_set)
            continue;
        bool is_same = changes_nothing(now, asked);
        /* The user's own image may be pulled, though the project names it too. */
        if (!restricts(&keys[id], now, asked) || (is_same && id == KEY_IMAGE)) {
            if (!is_same)
                strings_add_once(arena, left_out, asked->spelling);
            *asked = (struct value){0};
        } else if (id == KEY_RULES && !command_rule_restrict(arena, &asked->items)) {
            strings_add_once(arena, left_out, "the rules' \"allow\" and \"with\"");
        } else if (id == KEY_NETWORK && now->number == NETWORK_NONE) {
            asked->number = NETWORK_NONE;
            asked->text = now->text;
        }
        asked->is_untrusted = asked->is_set;
    }
}

static int compare_settings(const void *a, const void *b)
{
    return strcmp(((const struct setting *)a)->value, ((const struct setting *)b)->value);
}

static struct setting_list intersect(struct arena *arena, const struct setting_list *lower,
                                     const struct setting_list *higher)
{
    struct setting_list sorted = {0};
    struct setting_list both = {0};
    layer_add_items(arena, &sorted, higher);
    if (!sorted.count)
        return both;
    qsort(sorted.items, sorted.count, sizeof *sorted.items, compare_settings);
    EACH (item, lower)
        if (bsearch(item, sorted.items, sorted.count, sizeof *sorted.items, compare_settings))
            PUSH(arena, &both, *item);
    return both;
}

/* Passing a variable undoes what a lower layer set it to. */
static void drop_assignments(struct setting_list *assignments, const struct setting_list *names)
{
    EACH (name, names) {
        size_t kept = 0;
        EACH (assignment, assignments) {
            const char *rest = text_after(assignment->value, name->value);
            if (!rest || *rest != '=')
                assignments->items[kept++] = *assignment;
        }
        while (assignments->count > kept)
            assignments->items[--assignments->count] = (struct setting){0};
    }
}

void merge_layer(struct arena *arena, struct layer *merged, const struct layer *layer)
{
    drop_assignments(&merged->values[KEY_SET_ENV].items, &layer->values[KEY_PASS_ENV].items);
    EACH_KEY (id) {
        struct value *now = &merged->values[id];
        struct value next = layer->values[id];
        if (!next.is_set)
            continue;
        if (keys[id].shape == SHAPE_INTERSECTING_LIST && now->is_set) {
            next.items = intersect(arena, &now->items, &next.items);
        } else if (keys[id].shape == SHAPE_ADDING_LIST || layer->rank >= RANK_FLAGS) {
            layer_add_items(arena, &now->items, &next.items);
            next.items = now->items;
        }
        bool is_file = layer->rank < RANK_FLAGS;
        next.rank = layer->rank;
        next.file_rank = is_file ? layer->rank : now->file_rank;
        next.file_count = is_file ? next.items.count : now->file_count;
        *now = next;
    }
}
