#include "base/process.h"
#include "base/units.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "front/disk/holdings.h"

#include <stdio.h>

enum { IMAGES_KEPT_S = 7 * 24 * 60 * 60 };

struct pruning {
    struct arena *arena;
    bool dry_run;
    /* What was used after these moments stays. */
    time_t gone_until; /* of a workspace that is gone */
    time_t idle_until; /* an engine's other images, and its network */
    struct json *removed;
    bool as_json;
    bool has_failed;
    struct error error; /* of the step at hand */
};

/* `engine` is NULL for a workspace. */
static void report(struct pruning *pruning, bool is_removed, const char *kind, const char *name,
                   const char *engine, uint64_t size)
{
    struct arena *arena = pruning->arena;
    const char *what = engine ? arena_format(arena, "the %s %s from %s", kind, name, engine)
                              : arena_format(arena, "what was stored for %s", name);
    if (!is_removed) {
        event_warning("cannot remove %s: %s", what, pruning->error.text);
        pruning->has_failed = true;
        return;
    }
    struct json *item = json_put_object(arena, pruning->removed, NULL);
    json_put_text(arena, item, "kind", kind);
    json_put_text(arena, item, "name", name);
    json_put_text(arena, item, "engine", engine);
    json_put_integer(arena, item, "size", (int64_t)size);
    if (!pruning->as_json && !say_is_quiet())
        printf("%s %s%s\n", pruning->dry_run ? "Would remove" : "Removed",
               line_printable(arena, what),
               size ? arena_format(arena, " (%s)", units_size(arena, size)) : "");
}

static void prune_engine(struct pruning *pruning, const struct holdings *holdings)
{
    struct image_store *store = holdings->store;
    struct error *error = &pruning->error;
    bool dry_run = pruning->dry_run;
    EACH (name, &holdings->leftovers)
        report(pruning, dry_run || store->remove_container(store, *name, error), "container", *name,
               store->engine, 0);
    EACH (image, &holdings->images) {
        if (!image->is_ours ||
            image->last_used > (image->is_orphan ? pruning->gone_until : pruning->idle_until))
            continue;
        if (image->is_in_use)
            event_notice("kept the image %s: a container of %s uses it", image->name,
                         store->engine);
        else
            report(pruning, dry_run || store->remove(store, image->reference, error), "image",
                   image->name, store->engine, image->size);
    }
    if (holdings->network && !holdings->has_sandboxes && holdings->last_used <= pruning->idle_until)
        report(pruning, dry_run || store->remove_network(store, error), "network",
               holdings->network, store->engine, 0);
}

static void prune_workspace(struct pruning *pruning, const struct stored_workspace *workspace)
{
    static const char *const reasons[] = {
        [PRESENCE_IN_USE] = "a sandbox of it still runs",
        [PRESENCE_MOVED] = "it was renamed, and its checkpoints follow at the next one",
        [PRESENCE_UNREACHABLE] = "it may be on a disk that is not mounted",
        [PRESENCE_UNKNOWN] = NULL};
    if (reasons[workspace->presence])
        event_notice("kept what is stored for %s: %s; `qodersbx clean --workspace %s` removes it",
                     workspace->path, reasons[workspace->presence],
                     text_quote(pruning->arena, workspace->path));
    if (workspace->presence != PRESENCE_GONE || workspace->last_used > pruning->gone_until ||
        stored_keeps_tasks(workspace->folder, workspace->path, pruning->dry_run))
        return;
    uint64_t size = stored_size(workspace->folder);
    report(pruning, pruning->dry_run || stored_remove(workspace, &pruning->error), "workspace",
           workspace->path, NULL, size);
}

static bool read_age(struct pruning *pruning, const char *text, struct error *error)
{
    uint64_t milliseconds = 0;
    if (text && !units_read_time(text, &milliseconds))
        return error_set(error, "--older-than: \"%.80s\" is no time; write one such as 12h or 30d",
                         text);
    pruning->gone_until = time(NULL) - (time_t)(milliseconds / 1000);
    pruning->idle_until = pruning->gone_until - (text ? 0 : IMAGES_KEPT_S);
    return true;
}

static int run(struct arena *arena, char **arguments)
{
    struct pruning pruning = {.arena = arena, .removed = json_new(arena, JSON_ARRAY)};
    const char *age = NULL;
    const struct own_option own[] = {{.name = "--older-than", .value = &age},
                                     {.name = "--json", .present = &pruning.as_json},
                                     {0}};
    struct invocation invocation;
    struct stored_workspaces workspaces;
    struct error error;
    bool ready = options_read_as(arena, arguments, own, OPTIONS_ANY_FOLDER, &invocation, &error);
    if (ready && invocation.words.count)
        ready = error_set(&error, "prune takes no operand; for one project, use `qodersbx clean`");
    if (!ready || !read_age(&pruning, age, &error) || !stored_list(arena, &workspaces, &error))
        return say_error(&error);
    pruning.dry_run = invocation.dry_run;
    /* The engines first: the workspaces' records say whose their images are. */
    struct holdings_list engines = holdings_read_all(arena, &invocation.settings, &workspaces);
    EACH (holdings, &engines) {
        if (!holdings_settle(arena, &workspaces, holdings, &error))
            event_warning("left out what %s holds: %s", holdings->store->engine, error.text);
        prune_engine(&pruning, holdings);
    }
    holdings_close_all(&engines);
    process_raise_file_limit(); /* a deep tree takes one for each level */
    EACH (workspace, &workspaces)
        prune_workspace(&pruning, workspace);
    if (pruning.as_json)
        subcommand_print_json(pruning.removed, JSON_INDENTED);
    else if (!json_first(pruning.removed) && !pruning.has_failed)
        event_notice("there is nothing to prune; `qodersbx du` shows what is stored");
    return pruning.has_failed ? STATUS_FAILED : 0;
}

const struct subcommand cmd_prune = {
    .name = "prune",
    .usage = "[--dry-run] [--older-than TIME] [--json]",
    .summary = "Remove what belongs to workspaces that are gone, and unused images",
    .details = "  --dry-run          Only say what would go\n"
               "  --older-than TIME  Keep all that was used within this time; by default, images\n"
               "                     are kept for 7d\n"
               "  --json             List what goes as JSON\n",
    .run = run,
};
