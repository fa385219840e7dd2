#include "base/clock.h"
#include "base/units.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "front/disk/holdings.h"
#include "policy/managed/bounds.h"
#include "runtimes/image/image.h"
#include "runtimes/image/recipe.h"
#include "runtimes/image/tar.h"
#include "runtimes/runtime.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

struct image_job {
    struct arena *arena;
    struct invocation invocation;
    bool as_json;
    const char *backend;
    struct image_store *store;
    const char *current; /* the image that a run here would get */
};

static bool open_backend(struct image_job *job, const struct runtime *runtime, struct error *error)
{
    const struct settings *settings = &job->invocation.settings;
    if (!runtime->open_store)
        return error_set(error, "the backend %s uses no images; add --backend docker or podman",
                         runtime->name);
    struct probe probe = {0};
    runtime->probe(job->arena, settings, &probe);
    if (probe.state != PROBE_PRESENT)
        return error_set(error, "%s", probe.detail);
    job->backend = runtime->name;
    job->store = runtime->open_store(job->arena, settings, &probe, error);
    return job->store != NULL;
}

/* The named backend's, else that of the first engine that answers. */
static bool open_store(struct image_job *job, struct error *error)
{
    const char *named = job->invocation.settings.backend.value;
    struct strings reasons = {0};
    for (const struct runtime *const *each = runtime_list; *each; each++) {
        const struct runtime *runtime = *each;
        if (text_equal(named, runtime->name))
            return open_backend(job, runtime, error);
        if (named || !runtime->automatic || !runtime->open_store)
            continue;
        if (open_backend(job, runtime, error))
            return true;
        strings_add(job->arena, &reasons, arena_copy(job->arena, error->text));
    }
    if (named)
        return error_set(error, "the backend %s is not available on Linux", named);
    return error_set(error, "images need Docker or Podman:\n%s",
                     strings_join(job->arena, &reasons, "\n"));
}

/* Says so where runs in this workspace will not get the image that was just made. */
static void report(struct image_job *job, const char *tag)
{
    const struct settings *settings = &job->invocation.settings;
    const char *used = image_reference(job->arena, settings);
    puts(tag);
    if (!text_equal(used, tag))
        event_notice("runs here use %s, named by %s", used,
                     settings->image.value ? settings->image.origin
                                           : "the project's sandbox.Dockerfile");
}

static bool build(struct image_job *job, struct error *error)
{
    const struct settings *settings = &job->invocation.settings;
    const char *tag = image_own(job->arena, settings, error);
    if (!tag || !image_admit_build(job->arena, settings, error))
        return false;
    if (job->invocation.dry_run) {
        printf("would build %s on %s\n", tag, job->backend);
        return true;
    }
    if (!image_build(job->store, job->arena, settings, error))
        return false;
    report(job, tag);
    return true;
}

/* Only a name given for this very call is overwritten, never one from a settings file. */
static const char *import_tag(struct image_job *job)
{
    const struct setting *image = &job->invocation.settings.image;
    bool is_given =
        text_equal(image->origin, "--image") || text_equal(image->origin, "QODER_SANDBOX_IMAGE");
    return is_given ? image->value : recipe_default_tag(job->arena);
}

static bool import(struct image_job *job, struct error *error)
{
    const char *path = job->invocation.words.items[1];
    const char *tag = import_tag(job);
    /* It could take any listed name, so only "*" allows it. */
    if (!bounds_admit_image(job->arena, &job->invocation.settings,
                            (struct setting){"in an archive", path}, error))
        return false;
    bool is_input = text_equal(path, "-");
    AUTO_CLOSE int input = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (input < 0)
        return error_errno(error, "cannot open %s", path);
    AUTO_TAR struct tar root = TAR_NONE;
    bool dry_run = job->invocation.dry_run;
    if (!tar_start(&root, error) || !repack_archive(input, &root, error) ||
        !tar_finish(&root, error) ||
        (!dry_run && !job->store->import(job->store, tag, "imported", root.fd, error)))
        return error_wrap(error, "cannot import %s", is_input ? "the standard input" : path);
    event_progress_end();
    if (dry_run)
        printf("would import it as %s on %s\n", tag, job->backend);
    else
        report(job, tag);
    return true;
}

static void add_row(struct image_job *job, struct json *rows, const struct json *image,
                    const char *name)
{
    struct arena *arena = job->arena;
    JSON_EACH (row, rows)
        if (text_equal(json_get_text(row, "image"), name))
            return; /* Podman lists an image once for each of its names */
    const char *kind = json_get_text(json_get(image, "Labels"), IMAGE_STORE_LABEL);
    struct json *row = json_put_object(arena, rows, NULL);
    json_put_text(arena, row, "image", name);
    json_put_text(arena, row, "backend", job->backend);
    json_put_text(arena, row, "kind", kind ? kind : "");
    json_put_integer(arena, row, "size", (int64_t)json_number(json_get(image, "Size"), 0));
    json_put_text(arena, row, "created",
                  clock_rfc3339(arena, (time_t)json_number(json_get(image, "Created"), 0)));
    json_put_bool(arena, row, "current", text_equal(name, job->current));
}

static void print_rows(struct image_job *job, const struct json *rows)
{
    struct arena *arena = job->arena;
    if (!json_first(rows)) {
        event_notice("qodersbx has made no image on %s; `qodersbx image build` makes one",
                     job->backend);
        return;
    }
    printf("  %-42s %-9s %10s  %s\n", "IMAGE", "KIND", "SIZE", "CREATED");
    JSON_EACH (row, rows)
        printf("%c %-42s %-9s %10s  %s\n", json_is_true(json_get(row, "current")) ? '*' : ' ',
               line_printable(arena, json_get_text(row, "image")),
               line_printable(arena, json_get_text(row, "kind")),
               units_size(arena, (uint64_t)json_number(json_get(row, "size"), 0)),
               json_get_text(row, "created"));
}

static bool list(struct image_job *job, struct error *error)
{
    const struct json *images = job->store->list(job->store, job->arena, error);
    if (!images)
        return error_wrap(error, "cannot list the images");
    job->current = image_reference(job->arena, &job->invocation.settings);
    struct json *rows = json_new(job->arena, JSON_ARRAY);
    JSON_EACH (image, images) {
        const struct json *names = json_get(image, "Names");
        JSON_EACH (name, names ? names : json_get(image, "RepoTags"))
            if (json_text(name) && *name->text != '<')
                add_row(job, rows, image, holdings_plain_name(name->text));
    }
    if (job->as_json)
        subcommand_print_json(rows, JSON_INDENTED);
    else
        print_rows(job, rows);
    return true;
}

/* The engine knows which image a short name, or one with no tag, stands for. */
static const struct held_image *find_held(struct image_job *job, const char *reference,
                                          struct error *error)
{
    const struct json *found;
    const struct stored_workspaces none = {0};
    struct holdings holdings;
    if (!job->store->inspect(job->store, job->arena, reference, &found, error) ||
        !holdings_read(job->arena, job->store, &none, &holdings, error) ||
        !holdings_settle(job->arena, &none, &holdings, error))
        return NULL;
    const char *id = json_get_text(found, "Id");
    EACH (image, &holdings.images)
        if (id && text_ends_with(id, image->id))
            return image;
    if (id)
        error_set(error, "qodersbx did not make the image %s; remove it with `%s rmi`", reference,
                  job->store->engine);
    else
        error_set(error, "%s has no image %s; `qodersbx image list` shows ours", job->store->engine,
                  reference);
    return NULL;
}

static bool remove_image(struct image_job *job, struct error *error)
{
    const char *reference = job->invocation.words.items[1];
    if (!*reference || *reference == '-')
        return error_set(error, "\"%s\" is no image; `qodersbx image list` shows ours", reference);
    const struct held_image *image = find_held(job, reference, error);
    if (!image)
        return false;
    if (image->is_in_use)
        return error_set(error,
                         "a container uses the image %s; end warm sandboxes with `qodersbx stop "
                         "--all`, or find it with `%s ps --all`",
                         reference, job->store->engine);
    if (!job->invocation.dry_run && !job->store->remove(job->store, reference, error))
        return error_wrap(error, "cannot remove the image %s", reference);
    if (!say_is_quiet())
        printf("%s the image %s from %s\n", job->invocation.dry_run ? "Would remove" : "Removed",
               line_printable(job->arena, reference), job->store->engine);
    return true;
}

static const struct action {
    const char *name;
    size_t operands;
    bool (*run)(struct image_job *job, struct error *error);
} actions[] = {
    {"build", 0, build}, {"import", 1, import}, {"list", 0, list}, {"remove", 1, remove_image}};

static bool act(struct image_job *job, struct error *error)
{
    const struct strings *words = &job->invocation.words;
    for (const struct action *action = actions; action < actions + COUNT_OF(actions); action++) {
        if (words->count != 1 + action->operands || !text_equal(words->items[0], action->name))
            continue;
        if (job->as_json && action->run != list)
            return error_set(error, "--json goes only with `image list`");
        return open_store(job, error) && action->run(job, error);
    }
    return error_set(error, "usage: qodersbx image %s", cmd_image.usage);
}

static int run(struct arena *arena, char **arguments)
{
    struct image_job job = {.arena = arena};
    const struct own_option own[] = {{.name = "--json", .present = &job.as_json}, {0}};
    struct error error;
    bool done = options_read_as(arena, arguments, own, OPTIONS_AMONG_WORDS | OPTIONS_ANY_FOLDER,
                                &job.invocation, &error) &&
                act(&job, &error);
    if (job.store && job.store->close)
        job.store->close(job.store);
    return done ? 0 : say_error(&error);
}

const struct subcommand cmd_image = {
    .name = "image",
    .usage = "[OPTION...] build | import FILE | list [--json] | remove REF",
    .summary = "Make, list and remove the default image and the project's",
    .details = "  build        Build the trusted project's .qoder/sandbox.Dockerfile, else the\n"
               "               default image\n"
               "  import FILE  Make a tar of a root file system the default image, or the one\n"
               "               that --image names; - is the standard input\n"
               "  list         The images that qodersbx made; * marks the one for this workspace\n"
               "  remove REF   Remove one of those, unless a container uses it\n"
               "  --json       The list as JSON\n",
    .run = run,
};
