#include "runtimes/image/recipe.h"

#include "base/embedded.h"
#include "base/sha256.h"
#include "runtimes/image/image.h"

#include <string.h>
#include <strings.h>

static struct recipe make(struct arena *arena, const char *kind, const char *text)
{
    struct sha256_hex hash = sha256_of(text, strlen(text));
    return (struct recipe){kind, text, arena_format(arena, "qodersbx-%s:%.24s", kind, hash.text)};
}

/* Where the first FROM line's image stands in the text, and its length. */
static const char *find_base(const char *text, size_t *length)
{
    while (*(text += strspn(text, " \t\r\n"))) {
        if (strncasecmp(text, "FROM", 4) == 0 && (text[4] == ' ' || text[4] == '\t')) {
            text += 4 + strspn(text + 4, " \t");
            break;
        }
        text += strcspn(text, "\n");
    }
    *length = strcspn(text, " \t\r\n");
    return text;
}

static const char *base_of(struct arena *arena, const char *text)
{
    size_t length;
    const char *base = find_base(text, &length);
    return arena_copy_bytes(arena, base, length);
}

struct recipe recipe_default(struct arena *arena)
{
    return make(arena, "default", embedded_find("images/default/Dockerfile")->bytes);
}

const char *recipe_default_base(struct arena *arena)
{
    return base_of(arena, recipe_default(arena).text);
}

bool recipe_extends_default(struct arena *arena, const char *text)
{
    return text_equal(base_of(arena, text), "qodersbx");
}

struct recipe recipe_choose(struct arena *arena, const struct settings *settings)
{
    const char *text = settings->recipe;
    if (!text)
        return recipe_default(arena);
    if (recipe_extends_default(arena, text)) {
        size_t length;
        const char *base = find_base(text, &length);
        text = arena_format(arena, "%.*s%s%s", (int)(base - text), text, recipe_default(arena).tag,
                            base + length);
    }
    return make(arena, "project", text);
}

const char *image_reference(struct arena *arena, const struct settings *settings)
{
    return settings->image.value ? settings->image.value : recipe_choose(arena, settings).tag;
}
