#include "base/clock.h"
#include "base/path.h"
#include "base/units.h"
#include "formats/json.h"
#include "front/cli/changes.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "workspace/checkpoint.h"
#include "workspace/moved.h"

#include <inttypes.h>
#include <stdio.h>

static struct json *describe(struct arena *arena, const struct manifest *checkpoint, uint64_t size)
{
    struct json *object = json_new(arena, JSON_OBJECT);
    json_put_text(arena, object, "id", arena_format(arena, "%" PRIu64, checkpoint->number));
    json_put_text(arena, object, "time", clock_rfc3339(arena, (time_t)checkpoint->time));
    json_put_text(arena, object, "reason", checkpoint->reason);
    json_put_integer(arena, object, "size", (int64_t)size);
    json_put_bool(arena, object, "otherProject", checkpoint->is_foreign);
    return object;
}

static void print_row(struct arena *arena, const struct manifest *checkpoint, uint64_t size)
{
    printf("%-5" PRIu64 " %s  %-14s %9s  %s%s\n", checkpoint->number,
           clock_rfc3339(arena, (time_t)checkpoint->time), changes_age(arena, checkpoint->time),
           units_size(arena, size), line_printable(arena, checkpoint->reason),
           checkpoint->is_foreign ? " (of another folder that was at this path)" : "");
}

static bool list(struct arena *arena, const char *workspace, bool json, struct error *error)
{
    moved_follow(workspace);
    AUTO_STORE struct store store;
    if (!store_open(&store, workspace, STORE_READ, error))
        return false;
    if (!json && store.checkpoints.count)
        printf("%-5s %-20s  %-14s %9s  %s\n", "ID", "TIME", "AGE", "SIZE", "REASON");
    else if (!json)
        event_notice("%s has no checkpoint; `qodersbx checkpoint` takes one", workspace);
    struct json *all = json_new(arena, JSON_ARRAY);
    const uint64_t *sizes = store_shares(arena, &store);
    EACH (number, &store.checkpoints) {
        uint64_t size = sizes[number - store.checkpoints.items];
        struct manifest checkpoint;
        if (!store_describe(arena, &store, *number, &checkpoint, error))
            event_warning("%s", error->text);
        else if (json)
            json_put(all, NULL, describe(arena, &checkpoint, size));
        else
            print_row(arena, &checkpoint, size);
    }
    if (json)
        subcommand_print_json(all, JSON_INDENTED);
    return true;
}

static bool take(struct arena *arena, const struct settings *settings, const char *name, bool json,
                 struct error *error)
{
    struct plan plan;
    const struct checkpoint_request request = {
        .reason = name ? arena_format(arena, "manual: %s", name) : "manual",
        .by_hand = true,
        .is_named = name};
    struct checkpoint_taken taken;
    if (!changes_plan(arena, settings, &plan, error) ||
        !checkpoint_take_for(arena, &plan, &request, &taken, error))
        return false;
    if (json) {
        struct json *object = json_new(arena, JSON_OBJECT);
        json_put_text(arena, object, "id", taken.id);
        json_put_bool(arena, object, "new", taken.is_new);
        json_put(object, "leftOut", json_new_strings(arena, &taken.left_out));
        subcommand_print_json(object, JSON_INDENTED);
    } else if (!say_is_quiet()) {
        printf("%s checkpoint %s.\n", taken.is_new ? "Saved" : "Nothing has changed since",
               taken.id);
    }
    return true;
}

static bool fetch(struct arena *arena, const struct settings *settings, const char *from,
                  struct error *error)
{
    /* A link may have been left at the old path itself. */
    const char *path = path_clean(arena, path_join(arena, settings->folder, from));
    path = path_join(arena, path_resolve(arena, path_parent(arena, path)), path_name(path));
    size_t count;
    if (!moved_fetch(settings->workspace.identity, path, &count, error))
        return false;
    event_notice("fetched %zu checkpoint%s from %s", count, count == 1 ? "" : "s", path);
    return true;
}

static int run(struct arena *arena, char **arguments)
{
    bool lists = false;
    bool json = false;
    const char *from = NULL;
    const char *name = NULL;
    const struct own_option own[] = {{.name = "--from", .value = &from},
                                     {.name = "-m", .value = &name},
                                     {.name = "--list", .present = &lists},
                                     {.name = "--json", .present = &json},
                                     {0}};
    struct invocation invocation;
    struct error error;
    bool done = changes_read_options(arena, arguments, own, &invocation, &error);
    if (done && invocation.words.count)
        done = error_set(&error, "checkpoint takes no operand; to see what is saved, add --list");
    else if (done && from && !invocation.dry_run)
        done = fetch(arena, &invocation.settings, from, &error) &&
               list(arena, invocation.settings.workspace.files, json, &error);
    else if (done && lists)
        done = list(arena, invocation.settings.workspace.files, json, &error);
    else if (done && invocation.dry_run)
        done = error_set(&error, "checkpoint has no --dry-run; `qodersbx diff` shows what changed");
    else if (done)
        done = take(arena, &invocation.settings, name, json, &error);
    return done ? 0 : say_error(&error);
}

const struct subcommand cmd_checkpoint = {
    .name = "checkpoint",
    .usage = "[OPTION...] [-m TEXT | --list | --from DIR] [--json]",
    .summary = "Save the workspace now, or list what is saved",
    .details = "  -m TEXT     Say what it is; the list shows that\n"
               "  --list      List the checkpoints, newest first\n"
               "  --from DIR  Fetch those that were taken while the project was at that path\n"
               "  --json      Answer in JSON\n",
    .run = run,
};
