#include "formats/json.h"
#include "front/cli/changes.h"
#include "front/cli/patch.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"

struct diff_options {
    const char *since;
    bool patch;
    bool json;
};

static void print_json(struct arena *arena, const struct differences *differences)
{
    struct json *all = json_new(arena, JSON_ARRAY);
    EACH (difference, differences) {
        if (!compare_is_shown(differences, difference))
            continue;
        const struct item *item = compare_item(difference);
        struct json *object = json_put_object(arena, all, NULL);
        json_put_text(arena, object, "path", listing_name(item));
        json_put_text(arena, object, "change", compare_word(difference));
        if (S_ISDIR(item->mode))
            json_put_bool(arena, object, "folder", true);
        if (difference->exception == EXCEPT_LOST)
            json_put_bool(arena, object, "leftOut", true);
    }
    subcommand_print_json(all, JSON_INDENTED);
}

static void print_list(struct arena *arena, const struct comparison *comparison)
{
    size_t shown = 0;
    EACH (difference, &comparison->differences) {
        if (!compare_is_shown(&comparison->differences, difference))
            continue;
        if (!shown++)
            event_notice("since %s:", changes_title(arena, &comparison->checkpoint));
        changes_print(compare_word(difference), difference);
    }
    if (!shown)
        event_notice("nothing has changed since %s", changes_title(arena, &comparison->checkpoint));
}

static bool diff(struct arena *arena, const struct invocation *invocation,
                 const struct diff_options *options, struct error *error)
{
    AUTO_CHECKPOINT_WORK struct checkpoint_work *work =
        changes_open(arena, &invocation->settings, STORE_READ, error);
    AUTO_COMPARISON struct comparison comparison = {0};
    if (!work || !changes_find(arena, work, &invocation->words, options->since, &comparison, error))
        return false;
    store_unlock(&work->store); /* a pager must not hold up the next checkpoint */
    if (options->patch)
        return patch_print(work, &comparison.differences, error);
    if (options->json)
        print_json(arena, &comparison.differences);
    else
        print_list(arena, &comparison);
    return true;
}

static int run(struct arena *arena, char **arguments)
{
    struct diff_options options = {0};
    const struct own_option own[] = {{.name = "--since", .value = &options.since},
                                     {.name = "--patch", .present = &options.patch},
                                     {.name = "--json", .present = &options.json},
                                     {0}};
    struct invocation invocation;
    struct error error;
    bool done = changes_read_options(arena, arguments, own, &invocation, &error);
    if (done && options.patch && options.json)
        done = error_set(&error, "--patch and --json do not go together; choose one");
    else if (done)
        done = diff(arena, &invocation, &options, &error);
    return done ? 0 : say_error(&error);
}

const struct subcommand cmd_diff = {
    .name = "diff",
    .usage = "[OPTION...] [--since ID] [--patch | --json] [PATH...]",
    .summary = "Show what changed since a checkpoint",
    .details = "  --since ID  The checkpoint; by default the newest that differs\n"
               "  --patch     As a patch, for git apply or patch -p1\n"
               "  --json      As JSON\n",
    .run = run,
};
