#include "runtimes/image/image_make.h"

#include "base/event.h"
#include "base/path.h"
#include "base/state.h"
#include "policy/settings/project.h"
#include "policy/settings/workspace.h"
#include "runtimes/image/context.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

enum { MAX_LEFT_OUT_LINES = 5 };

struct image_build {
    struct arena *arena;
    struct image_store *store;
    const struct settings *settings;
    const char *kind; /* "default" or "project" */
    const char *tag;
    const char *text;
    struct recipe recipe;
    struct context context;
};

bool image_make_pull(struct image_store *store, const struct settings *settings,
                     const char *reference, bool fails_fast, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings files = store->login_files ? store->login_files(&arena) : (struct strings){0};
    strings_add(&arena, &files, docker_config_path(&arena, "config.json"));
    event_notice("pulling the image %s", reference);
    struct registry_login login;
    if (!registry_login_find(&arena, reference, &files, &settings->writable, &login, error)) {
        error->code = IMAGE_MAKE_BAD_LOGIN;
        return error_wrap(error, "cannot pull the image %s", reference);
    }
    bool pulled = store->pull(store, reference, &login, fails_fast, error);
    event_progress_end();
    if (!pulled && !fails_fast)
        error_append(error, "check its name, or run `%s login %s`", store->engine, login.server);
    return pulled || error_wrap(error, "cannot pull the image %s", reference);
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

/* We pull for the builder, since Docker's can log in to no registry through this API. */
static const struct json *get_image(struct image_build *build, const char *reference,
                                    bool fails_fast, struct error *error)
{
    struct image_store *store = build->store;
    const struct json *found;
    if (!store->inspect(store, build->arena, reference, &found, error))
        return NULL;
    if (found)
        return found;
    bool made = text_equal(reference, recipe_default_tag(build->arena))
                    ? image_make_default(store, build->settings, error)
                    : image_make_pull(store, build->settings, reference, fails_fast, error);
    if (!made || !store->inspect(store, build->arena, reference, &found, error))
        return NULL;
    return found ?: json_new(build->arena, JSON_OBJECT);
}

/* Then reads the recipe again, with the variables of those images. */
static bool get_images(struct image_build *build, bool fails_fast, struct error *error)
{
    struct arena *arena = build->arena;
    struct recipe_facts facts = {.unmatched = build->context.unmatched};
    if (build->recipe.frontend && build->store->uses_frontends &&
        !get_image(build, build->recipe.frontend, fails_fast, error))
        return false;
    EACH (reference, &build->recipe.images) {
        if (strchr(*reference, DOCKERFILE_UNKNOWN))
            continue;
        const struct json *image = get_image(build, *reference, fails_fast, error);
        if (!image)
            return false;
        struct strings *environment = arena_alloc(arena, sizeof *environment);
        JSON_EACH (variable, json_get(json_get(image, "Config"), "Env"))
            strings_add(arena, environment, json_text(variable) ?: "");
        map_put(arena, &facts.environments, *reference, environment);
    }
    return recipe_read(arena, build->text, &facts, &build->recipe, error);
}

static const char *project_tag(struct arena *arena, const char *text, struct sha256_hex context)
{
    struct sha256 hash;
    sha256_start(&hash);
    sha256_add_field(&hash, text);
    sha256_add_field(&hash, recipe_default_tag(arena));
    sha256_add_field(&hash, context.text);
    return arena_format(arena, IMAGE_PROJECT ":%.24s", sha256_finish_hex(&hash).text);
}

static bool pack(const struct image_build *build, struct tar *tar, struct error *error)
{
    struct sha256_hex digest;
    if (!tar_start(tar, error) || !tar_add(tar, RECIPE_CONTEXT, S_IFDIR | 0755, NULL, 0, error) ||
        !context_pack(&build->context, tar, &digest, error))
        return false;
    if (text_equal(build->kind, "project") &&
        !text_equal(project_tag(build->arena, build->text, digest), build->tag))
        return error_set(error, "a file that it copies changed just now; try again");
    EACH (file, &build->recipe.files)
        if (!tar_add_text(tar, file->name, file->content, error))
            return false;
    return tar_finish(tar, error);
}

static void announce(const struct image_build *build)
{
    const struct strings *left_out = &build->context.left_out;
    event_notice("building the %s image, %s; this happens %s", build->kind, build->tag,
                 build->context.entries.count ? "again when a file that it copies changes"
                                              : "once");
    for (size_t i = 0; i < SMALLER(left_out->count, (size_t)MAX_LEFT_OUT_LINES); i++)
        event_notice("left out of the image: %s", left_out->items[i]);
    if (left_out->count > MAX_LEFT_OUT_LINES)
        event_notice("left out of the image: %zu more", left_out->count - MAX_LEFT_OUT_LINES);
}

static bool build_if_missing(struct image_build *build, struct error *error)
{
    struct image_store *store = build->store;
    const struct json *found;
    if (!store->inspect(store, build->arena, build->tag, &found, error))
        return false;
    if (found)
        return true;
    AUTO_TAR struct tar context = TAR_NONE;
    if (!get_images(build, false, error) || !pack(build, &context, error))
        return false;
    announce(build);
    struct image_store_build job = {build->tag, build->kind, context.fd,
                                    &build->settings->writable};
    bool built = store->build(store, &job, error);
    event_progress_end();
    return built;
}

static bool start_default(struct image_build *build, struct error *error)
{
    build->kind = "default";
    build->tag = recipe_default_tag(build->arena);
    build->text = recipe_default_text();
    return recipe_read(build->arena, build->text, NULL, &build->recipe, error);
}

bool image_make_default_base(struct image_store *store, const struct settings *settings,
                             struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct image_build build = {.arena = &arena, .store = store, .settings = settings};
    return start_default(&build, error) && get_images(&build, true, error);
}

bool image_make_default(struct image_store *store, const struct settings *settings,
                        struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct image_build build = {.arena = &arena, .store = store, .settings = settings};
    AUTO_CLOSE int lock = image_lock(&arena, recipe_default_tag(&arena));
    return (start_default(&build, error) && build_if_missing(&build, error)) ||
           error_wrap(error, "cannot build the default image");
}

static bool start_project(struct image_build *build, const struct plan *plan, struct error *error)
{
    build->settings = plan->settings;
    build->kind = "project";
    build->text = plan->settings->recipe;
    return recipe_read(build->arena, build->text, NULL, &build->recipe, error) &&
           context_list(build->arena, plan, &build->recipe, &build->context, error);
}

static bool project_failed(struct error *error)
{
    return error_wrap(error, "cannot build %s/" PROJECT_RECIPE, workspace_project_name());
}

bool image_make_project(struct image_store *store, const struct plan *plan, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct image_build build = {.arena = &arena, .store = store, .tag = plan->target.image};
    /* Not by its tag, which would leave a file for each edit. */
    AUTO_CLOSE int lock =
        image_lock(&arena, arena_format(&arena, "of %s", plan->settings->workspace.identity));
    return (start_project(&build, plan, error) && build_if_missing(&build, error)) ||
           project_failed(error);
}

const char *image_make_project_tag(struct arena *arena, const struct plan *plan,
                                   struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    struct image_build build = {.arena = &scratch};
    const char *cache = path_join(
        &scratch, state_workspace_folder(&scratch, plan->settings->workspace.identity), "context");
    struct sha256_hex digest;
    if (start_project(&build, plan, error) && context_digest(&build.context, cache, &digest, error))
        return project_tag(arena, build.text, digest);
    project_failed(error);
    return NULL;
}
