#include "runtimes/image/image.h"

#include "base/event.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/state.h"
#include "runtimes/image/fallback.h"
#include "runtimes/image/recipe.h"
#include "runtimes/image/tar.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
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

int image_lock(struct arena *arena, const char *reference)
{
    struct error error;
    const char *folder = image_store_cache_folder(arena);
    if (!state_make_folder(folder, &error))
        return -1;
    const char *path =
        arena_format(arena, "%s/%.16s.lock", folder, sha256_of(reference, strlen(reference)).text);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        event_notice("waiting for another run, which is getting the image %s", reference);
        flock(lock, LOCK_EX);
    }
    return lock;
}

static bool pull(struct image_store *store, const char *reference, bool fails_fast,
                 struct error *error)
{
    event_notice("pulling the image %s", reference);
    bool pulled = store->pull(store, reference, fails_fast, error);
    event_progress_end();
    return pulled || error_wrap(error, "cannot pull the image %s", reference);
}

static bool get_default_base(struct image_store *store, struct arena *arena, bool fails_fast,
                             struct error *error)
{
    const char *base = recipe_default_base(arena);
    const struct json *found;
    return store->inspect(store, arena, base, &found, error) &&
           (found || pull(store, base, fails_fast, error));
}

/* The context is the recipe alone: a COPY could bring hidden files of the workspace inside. */
static bool build(struct image_store *store, const struct recipe *recipe, struct error *error)
{
    event_notice("building the %s image, %s; this happens once", recipe->kind, recipe->tag);
    AUTO_TAR struct tar context = TAR_NONE;
    bool built = tar_start(&context, error) &&
                 tar_add_text(&context, "Dockerfile", recipe->text, error) &&
                 tar_finish(&context, error) &&
                 store->build(store, recipe->tag, recipe->kind, context.fd, error);
    event_progress_end();
    return built || error_wrap(error, "cannot build the %s image", recipe->kind);
}

static bool build_if_missing(struct image_store *store, struct arena *arena,
                             const struct recipe *recipe, bool needs_base, struct error *error)
{
    AUTO_CLOSE int lock = image_lock(arena, recipe->tag);
    const struct json *found;
    if (!store->inspect(store, arena, recipe->tag, &found, error))
        return false;
    return found || ((!needs_base || get_default_base(store, arena, false, error)) &&
                     build(store, recipe, error));
}

bool image_build(struct image_store *store, struct arena *arena, const struct settings *settings,
                 struct error *error)
{
    struct recipe standard = recipe_default(arena);
    struct recipe chosen = recipe_choose(arena, settings);
    bool needs_default = !settings->recipe || recipe_extends_default(arena, settings->recipe);
    return (!needs_default || build_if_missing(store, arena, &standard, true, error)) &&
           (!settings->recipe || build_if_missing(store, arena, &chosen, false, error));
}

/* A failure leaves the fallback's note, by which the run makes its plan anew. */
static bool make_default(struct image_store *store, struct arena *arena, struct error *error)
{
    struct recipe recipe = recipe_default(arena);
    AUTO_CLOSE int lock = image_lock(arena, recipe.tag);
    const struct json *found;
    if (!store->inspect(store, arena, recipe.tag, &found, error))
        return false;
    if (found)
        return true;
    if (fallback_is_noted(arena, store->engine))
        return error_set(error, "another run could not get the default image");
    if (get_default_base(store, arena, true, error) && build(store, &recipe, error))
        return true;
    event_notice("%s", error->text);
    if (fallback_note(arena, store->engine, error))
        event_notice("using --image host, this machine's programs, until `qodersbx image build` "
                     "has made the default image");
    return false;
}

static bool make(struct image_store *store, struct arena *arena, const struct settings *settings,
                 struct image *image, struct error *error)
{
    if (settings->image.value && settings->image_must_be_local)
        return error_set(error,
                         "the image %s is not on this machine, and an untrusted project cannot "
                         "have it pulled; run `qodersbx trust`, or `%s pull %s`",
                         image->reference, store->engine, image->reference);
    if (settings->image.value)
        return pull(store, image->reference, false, error) ||
               error_hint(error, "check its name, or, if it needs a login, run `%s pull %s` first",
                          store->engine, image->reference);
    if (settings->recipe)
        return image_build(store, arena, settings, error) ||
               error_hint(error, "see .qoder/sandbox.Dockerfile");
    return make_default(store, arena, error);
}

bool image_obtain(struct image_store *store, struct arena *arena, const struct settings *settings,
                  struct image *image, bool *final, struct error *error)
{
    *image = (struct image){.reference = image_reference(arena, settings)};
    const struct json *found;
    if (!store->inspect(store, arena, image->reference, &found, error))
        return false;
    bool there = found || (make(store, arena, settings, image, error) &&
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
