#include "runtimes/image/recipe.h"

#include "runtimes/image/image.h"
#include "util/embedded.h"
#include "util/file.h"
#include "util/path.h"
#include "util/sha256.h"

#include <string.h>

enum { RECIPE_LIMIT = 1024 * 1024 };

static struct recipe make(struct arena *arena, const char *kind, const char *text)
{
    struct sha256_hex hash = sha256_of(text, strlen(text));
    return (struct recipe){kind, text, arena_format(arena, "qodersbx-%s:%.24s", kind, hash.text)};
}

struct recipe recipe_default(struct arena *arena)
{
    return make(arena, "default", embedded_find("images/default/Dockerfile")->bytes);
}

bool recipe_choose(struct arena *arena, const struct settings *settings, struct recipe *recipe,
                   struct error *error)
{
    const char *path = path_join(arena, settings->workspace, RECIPE_PROJECT_FILE);
    const char *text =
        settings->trusted ? file_read_no_links(arena, path, RECIPE_LIMIT, NULL) : NULL;
    bool unreadable = !text && settings->trusted && errno != ENOENT && errno != ENOTDIR;
    if (unreadable) {
        error_errno(error, "cannot read %s", path);
        error_hint(error, "make it a plain file of at most 1 MiB, with no link on the way to it");
    }
    *recipe = text ? make(arena, "project", text) : recipe_default(arena);
    return !unreadable;
}

const char *recipe_base(struct arena *arena, const struct recipe *recipe)
{
    struct strings lines = text_split(arena, recipe->text, "\n");
    EACH (line, &lines)
        if (text_starts_with(*line, "FROM "))
            return text_trim(arena, text_after(*line, "FROM "));
    return "scratch";
}

const char *image_reference(struct arena *arena, const struct settings *settings)
{
    if (settings->image.value)
        return settings->image.value;
    struct recipe recipe;
    struct error error;
    /* A recipe that cannot be read stops the run later, when the image is looked for. */
    recipe_choose(arena, settings, &recipe, &error);
    return recipe.tag;
}
