#include "formats/json.h"
#include "front/cli/changes.h"
#include "front/cli/patch.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "workspace/baseline.h"

#include <stdio.h>
#include <stdlib.h>

struct diff_options {
    const char *since;
    struct session_choice session;
    bool patch;
    bool stat;
    bool exit_code;
    bool json;
};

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

static size_t count_shown(const struct differences *differences)
{
    size_t count = 0;
    EACH (difference, differences)
        count += compare_is_shown(differences, difference);
    return count;
}

/* The newest checkpoint that differs may be only the last of many in a session. */
static void point_to_session(struct arena *arena, struct checkpoint_work *work,
                             const struct comparison *shown)
{
    AUTO_COMPARISON struct comparison whole = {.paths = shown->paths};
    const char *id = NULL;
    struct error ignored;
    if (!changes_choose_session(arena, work, &(struct session_choice){.is_given = true}, &id,
                                &ignored) ||
        strtoull(id, NULL, 10) >= shown->checkpoint.number ||
        !baseline_choose(work, id, &whole, &ignored))
        return;
    size_t count = count_shown(&whole.differences);
    if (count)
        event_notice("there is more: `qodersbx diff --session` shows the %zu path%s that changed "
                     "since the session began",
                     count, count == 1 ? "" : "s");
}

static bool diff(struct arena *arena, const struct invocation *invocation,
                 struct diff_options *options, bool *differs, struct error *error)
{
    AUTO_CHECKPOINT_WORK struct checkpoint_work *work =
        changes_open(arena, &invocation->settings, STORE_READ, error);
    AUTO_COMPARISON struct comparison comparison = {0};
    if (!work || !changes_choose_session(arena, work, &options->session, &options->since, error) ||
        !changes_find(arena, work, &invocation->words, options->since, &comparison, error))
        return false;
    store_unlock(&work->store); /* a pager must not hold up the next checkpoint */
    *differs = count_shown(&comparison.differences);
    struct patch_source source = patch_source_of(work);
    if (options->patch)
        return patch_print(&source, &comparison.differences, stdout, error);
    if (options->json) {
        subcommand_print_json(changes_json(arena, &comparison.differences), JSON_INDENTED);
        return true;
    }
    if (!options->stat)
        print_list(arena, &comparison);
    else if (!patch_print_stat(&source, &comparison.differences, error))
        return false;
    fflush(stdout);
    if (!options->since && !say_is_quiet())
        point_to_session(arena, work, &comparison);
    return true;
}

static int run(struct arena *arena, char **arguments)
{
    struct diff_options options = {0};
    const struct own_option own[] = {{.name = "--since", .value = &options.since},
                                     SESSION_OPTION(&options.session),
                                     {.name = "--patch", .present = &options.patch},
                                     {.name = "--stat", .present = &options.stat},
                                     {.name = "--json", .present = &options.json},
                                     {.name = "--exit-code", .present = &options.exit_code},
                                     {0}};
    struct invocation invocation;
    struct error error;
    bool differs = false;
    bool done = changes_read_options(arena, arguments, own, &invocation, &error);
    if (done && options.patch + options.stat + options.json > 1)
        done = error_set(&error, "--patch, --stat and --json do not go together; choose one");
    else if (done)
        done = diff(arena, &invocation, &options, &differs, &error);
    return done ? options.exit_code && differs : say_error(&error);
}

const struct subcommand cmd_diff = {
    .name = "diff",
    .usage = "[OPTION...] [--since ID | --session[=ID]]\n"
             "                     [--patch | --stat | --json] [--exit-code] [PATH...]",
    .summary = "Show what changed since a checkpoint, or in a session",
    .details = "  --since ID      The checkpoint; by default the newest that differs\n"
               "  --session[=ID]  Since that session began; by default the latest\n"
               "  --patch         As a patch, for git apply or patch -p1\n"
               "  --stat          With the number of lines added and removed\n"
               "  --json          As JSON\n"
               "  --exit-code     Exit with 1 if anything changed\n",
    .run = run,
};
