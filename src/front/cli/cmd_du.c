#include "base/clock.h"
#include "base/path.h"
#include "base/state.h"
#include "base/units.h"
#include "front/cli/changes.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "front/disk/holdings.h"

#include <stdio.h>
#include <stdlib.h>

struct measured {
    const struct stored_workspace *workspace;
    uint64_t size;
    uint64_t home;
    uint64_t checkpoints;
};

struct disk_use {
    VECTOR(struct measured) workspaces; /* the largest first */
    uint64_t size;                      /* of the state folder */
    uint64_t shared;                    /* its part that is no workspace's */
    struct holdings_list engines;
};

static int largest_first(const void *one, const void *other)
{
    const struct measured *a = one;
    const struct measured *b = other;
    return (a->size < b->size) - (a->size > b->size);
}

static void measure(struct arena *arena, const struct stored_workspaces *workspaces,
                    struct disk_use *use)
{
    EACH (workspace, workspaces) {
        const char *folder = workspace->folder;
        PUSH(arena, &use->workspaces,
             (struct measured){workspace, stored_size(folder),
                               stored_size(path_join(arena, folder, "home")),
                               stored_size(path_join(arena, folder, "checkpoints"))});
    }
    if (use->workspaces.count)
        qsort(use->workspaces.items, use->workspaces.count, sizeof(struct measured), largest_first);
    use->shared = use->size = stored_size(state_folder(arena));
    EACH (each, &use->workspaces)
        use->shared -= SMALLER(each->size, use->shared);
}

static void print_workspace(struct arena *arena, const struct measured *each)
{
    const struct stored_workspace *workspace = each->workspace;
    const char *name = line_printable(arena, workspace->path ? workspace->path : workspace->folder);
    if (workspace->presence != PRESENCE_PRESENT)
        name = arena_format(arena, "%s (%s)", name, stored_presence_name(workspace->presence));
    printf("%10s %10s %12s  %-15s %s\n", units_size(arena, each->size),
           units_size(arena, each->home), units_size(arena, each->checkpoints),
           changes_age(arena, (uint64_t)workspace->last_used), name);
}

static void print_engine(struct arena *arena, const struct holdings *engine)
{
    if (!engine->images.count && !engine->network && !engine->leftovers.count)
        return;
    printf("\n%10s  %-15s IN %s\n", "SIZE", "LAST USED", text_upper(arena, engine->store->engine));
    EACH (image, &engine->images)
        printf("%10s  %-15s image %s%s\n", units_size(arena, image->size),
               image->is_in_use ? "in use" : changes_age(arena, (uint64_t)image->last_used),
               line_printable(arena, image->name), image->is_ours ? "" : " (yours)");
    EACH (name, &engine->leftovers)
        printf("%28scontainer %s\n", "", line_printable(arena, *name));
    if (engine->network)
        printf("%28snetwork %s\n", "", engine->network);
}

static void print_text(struct arena *arena, const struct disk_use *use)
{
    printf("%10s %10s %12s  %-15s %s\n", "SIZE", "HOME", "CHECKPOINTS", "LAST USED", "WORKSPACE");
    EACH (each, &use->workspaces)
        print_workspace(arena, each);
    printf("%10s%42s%s\n", units_size(arena, use->shared), "", "the log, logins and caches");
    printf("%10s%42sin all, in %s\n", units_size(arena, use->size), "",
           line_printable(arena, state_folder(arena)));
    EACH (engine, &use->engines)
        print_engine(arena, engine);
}

static void put_workspace(struct arena *arena, struct json *item, const struct measured *each)
{
    json_put_text(arena, item, "workspace", each->workspace->path);
    json_put_text(arena, item, "status", stored_presence_name(each->workspace->presence));
    json_put_text(arena, item, "folder", each->workspace->folder);
    json_put_integer(arena, item, "size", (int64_t)each->size);
    json_put_integer(arena, item, "home", (int64_t)each->home);
    json_put_integer(arena, item, "checkpoints", (int64_t)each->checkpoints);
    json_put_text(arena, item, "lastUsed", clock_rfc3339(arena, each->workspace->last_used));
}

static void put_engine(struct arena *arena, struct json *item, const struct holdings *engine)
{
    json_put_text(arena, item, "engine", engine->store->engine);
    struct json *images = json_put_array(arena, item, "images");
    EACH (image, &engine->images) {
        struct json *row = json_put_object(arena, images, NULL);
        json_put_text(arena, row, "image", image->name);
        json_put_text(arena, row, "kind", image->kind);
        json_put_integer(arena, row, "size", (int64_t)image->size);
        json_put_text(arena, row, "lastUsed", clock_rfc3339(arena, image->last_used));
        json_put_bool(arena, row, "inUse", image->is_in_use);
        json_put_bool(arena, row, "yours", !image->is_ours);
    }
    json_put(item, "containers", json_new_strings(arena, &engine->leftovers));
    json_put_text(arena, item, "network", engine->network);
}

static void print_json(struct arena *arena, const struct disk_use *use)
{
    struct json *root = json_new(arena, JSON_OBJECT);
    json_put_text(arena, root, "folder", state_folder(arena));
    json_put_integer(arena, root, "size", (int64_t)use->size);
    json_put_integer(arena, root, "shared", (int64_t)use->shared);
    struct json *workspaces = json_put_array(arena, root, "workspaces");
    EACH (each, &use->workspaces)
        put_workspace(arena, json_put_object(arena, workspaces, NULL), each);
    struct json *engines = json_put_array(arena, root, "engines");
    EACH (engine, &use->engines)
        put_engine(arena, json_put_object(arena, engines, NULL), engine);
    subcommand_print_json(root, JSON_INDENTED);
}

static int run(struct arena *arena, char **arguments)
{
    bool as_json = false;
    const struct own_option own[] = {{.name = "--json", .present = &as_json}, {0}};
    struct invocation invocation;
    struct stored_workspaces workspaces;
    struct error error;
    bool ready = options_read_as(arena, arguments, own, OPTIONS_ANY_FOLDER, &invocation, &error);
    if (ready && invocation.words.count)
        ready = error_set(&error, "du takes no operand; it lists every workspace");
    if (!ready || !stored_list(arena, &workspaces, &error))
        return say_error(&error);
    struct disk_use use = {.engines = holdings_read_all(arena, &invocation.settings, &workspaces)};
    measure(arena, &workspaces, &use);
    (as_json ? print_json : print_text)(arena, &use);
    holdings_close_all(&use.engines);
    return 0;
}

const struct subcommand cmd_du = {
    .name = "du",
    .usage = "[--json]",
    .summary = "Show what is stored, for each workspace and engine",
    .details = "  --json  As JSON, with sizes in bytes\n",
    .run = run,
};
