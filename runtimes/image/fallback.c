#include "runtimes/image/fallback.h"

#include "base/state.h"
#include "runtimes/image/recipe.h"

static const char *note_path(struct arena *arena, const char *engine)
{
    return arena_format(arena, "%s/%s-lacks-%s", image_store_cache_folder(arena), engine,
                        recipe_default_tag(arena));
}

static bool has(struct image_store *store, struct arena *arena, const char *reference)
{
    const struct json *found;
    struct error error;
    return store->inspect(store, arena, reference, &found, &error) && found;
}

bool fallback_applies(const struct settings *settings)
{
    return !settings->image.value && !settings->recipe;
}

bool fallback_is_noted(struct arena *arena, const char *engine)
{
    return access(note_path(arena, engine), F_OK) == 0;
}

bool fallback_note(struct arena *arena, const char *engine, struct error *error)
{
    return state_store_file(note_path(arena, engine), "", 0, 0600, error);
}

bool fallback_has_ended(struct image_store *store, struct arena *arena)
{
    if (!has(store, arena, recipe_default_tag(arena)))
        return false;
    unlink(note_path(arena, store->engine));
    return true;
}

bool fallback_foresee(struct image_store *store, struct arena *arena)
{
    const char *base = recipe_default_base(arena);
    if (has(store, arena, recipe_default_tag(arena)))
        return false;
    return fallback_is_noted(arena, store->engine) ||
           !(has(store, arena, base) || store->can_pull(store, base));
}
