#include "runtimes/image/image.h"

#include "base/event.h"
#include "base/path.h"
#include "base/sha256.h"
#include "runtimes/image/fallback.h"
#include "runtimes/image/recipe.h"

#include <string.h>
#include <sys/utsname.h>

/* What the kernel calls a machine, and what images that it can run call it. */
static const struct {
    const char *machine;
    const char *architecture;
} runnable[] = {
    {"x86_64", "amd64"}, {"x86_64", "386"}, {"i686", "386"},   {"aarch64", "arm64"},
    {"aarch64", "arm"},  {"armv7l", "arm"}, {"armv8l", "arm"}, {"loongarch64", "loong64"},
};

static bool check_architecture(const char *reference, const char *architecture, struct error *error)
{
    struct utsname system;
    if (!architecture || !*architecture || uname(&system) < 0 ||
        text_equal(architecture, system.machine))
        return true;
    for (size_t i = 0; i < COUNT_OF(runnable); i++)
        if (text_equal(runnable[i].machine, system.machine) &&
            text_equal(runnable[i].architecture, architecture))
            return true;
    return error_set(error, "the image %s is for %s, and this machine is %s; name one made for it",
                     reference, architecture, system.machine);
}

static const char *id_of(const struct json *found)
{
    const char *id = json_get_text(found, "Id");
    if (id && text_starts_with(id, "sha256:"))
        id = text_after(id, "sha256:");
    size_t digits = sizeof(struct sha256_hex) - 1;
    return id && strspn(id, "0123456789abcdef") == digits && !id[digits] ? id : NULL;
}

bool image_describe(struct arena *arena, const struct json *found, struct image *image,
                    struct error *error)
{
    image->id = id_of(found);
    if (!image->id)
        return error_set(error, "the engine does not show the image %s", image->reference);
    const struct json *config = json_get(found, "Config");
    JSON_EACH (variable, json_get(config, "Env"))
        if (json_text(variable) && strchr(variable->text, '='))
            strings_add(arena, &image->environment, variable->text);
    JSON_EACH (volume, json_get(config, "Volumes"))
        if (volume->key)
            strings_add(arena, &image->volumes,
                        path_clean(arena, path_join(arena, "/", volume->key)));
    return check_architecture(image->reference, json_get_text(found, "Architecture"), error);
}

const char *image_wanted(struct arena *arena, const struct settings *settings)
{
    return settings->image.value ?: settings->recipe ? IMAGE_PROJECT : recipe_default_tag(arena);
}

bool image_settle(struct arena *arena, struct plan *plan, struct error *error)
{
    if (!plan->target.image || plan->settings->image.value || !plan->settings->recipe)
        return true;
    plan->target.image = image_make_project_tag(arena, plan, error);
    return plan->target.image != NULL;
}

/* For a command that has no plan, since it runs nothing. A named image does not count. */
static bool plan_for_recipe(struct arena *arena, const struct settings *settings, struct plan *plan,
                            struct error *error)
{
    struct plan_target target = {.backend = "docker", .root = ROOT_IMAGE, .image = IMAGE_PROJECT};
    return plan_build(arena, settings, &target, plan, error) &&
           (plan->target.image = image_make_project_tag(arena, plan, error));
}

const char *image_own(struct arena *arena, const struct settings *settings, struct error *error)
{
    struct plan plan;
    if (!settings->recipe)
        return recipe_default_tag(arena);
    return plan_for_recipe(arena, settings, &plan, error) ? plan.target.image : NULL;
}

const char *image_reference(struct arena *arena, const struct settings *settings)
{
    struct error error;
    const char *reference = settings->image.value ?: image_own(arena, settings, &error);
    if (!reference)
        event_notice("%s", error.text);
    return reference ?: IMAGE_PROJECT;
}

bool image_build(struct image_store *store, struct arena *arena, const struct settings *settings,
                 struct error *error)
{
    struct plan plan;
    return settings->recipe ? plan_for_recipe(arena, settings, &plan, error) &&
                                  image_make_project(store, &plan, error)
                            : image_make_default(store, settings, error);
}

/* A failure leaves the fallback's note, by which the run makes its plan anew. But the note lasts,
 * and a locked keyring must not decide the image of all later runs. */
static bool make_default(struct image_store *store, struct arena *arena,
                         const struct settings *settings, struct error *error)
{
    AUTO_CLOSE int lock = image_lock(arena, "for this run");
    if (fallback_is_noted(arena, store->engine))
        return error_set(error, "another run could not get the default image");
    if (image_make_default_base(store, settings, error) &&
        image_make_default(store, settings, error))
        return true;
    if (error->code == IMAGE_MAKE_BAD_LOGIN)
        return error_hint(error, "mend that, or use --image host, this machine's programs");
    event_notice("%s", error->text);
    if (fallback_note(arena, store->engine, error))
        event_notice("using --image host, this machine's programs, until `qodersbx image build` "
                     "has made the default image");
    return false;
}

static bool make(struct image_store *store, struct arena *arena, const struct plan *plan,
                 struct image *image, struct error *error)
{
    const struct settings *settings = plan->settings;
    if (settings->image.value && settings->image_must_be_local)
        return error_set(error,
                         "the image %s is not on this machine, and an untrusted project cannot "
                         "have it pulled; run `qodersbx trust`, or `%s pull %s`",
                         image->reference, store->engine, image->reference);
    if (settings->image.value)
        return image_make_pull(store, settings, image->reference, false, error);
    if (settings->recipe)
        return image_make_project(store, plan, error);
    /* This machine's programs are no fallback on another. */
    return plan->target.is_remote ? image_make_default_base(store, settings, error) &&
                                        image_make_default(store, settings, error)
                                  : make_default(store, arena, settings, error);
}

bool image_obtain(struct image_store *store, struct arena *arena, const struct plan *plan,
                  struct image *image, bool *final, struct error *error)
{
    *image = (struct image){.reference = plan->target.image};
    const struct json *found;
    if (!store->inspect(store, arena, image->reference, &found, error))
        return false;
    bool there = found || (make(store, arena, plan, image, error) &&
                           store->inspect(store, arena, image->reference, &found, error));
    if (there && image_describe(arena, found, image, error))
        return true;
    *final = true;
    return false;
}

bool image_is_current(struct image_store *store, const struct image *image)
{
    AUTO_ARENA struct arena arena = {0};
    struct error error;
    const struct json *found;
    return store->inspect(store, &arena, image->reference, &found, &error) &&
           text_equal(id_of(found), image->id);
}
