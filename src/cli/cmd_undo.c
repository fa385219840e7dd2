#include "checkpoint/undo.h"
#include "cli/changes.h"
#include "cli/subcommand.h"
#include "util/say.h"

#include <inttypes.h>
#include <stdio.h>

static const char *action(const struct difference *difference)
{
    return difference->saved ? "restore" : "remove";
}

/* Names what undo leaves as it is. Returns how many saved paths are among that. */
static size_t name_obstacles(struct arena *arena, const struct differences *differences,
                             bool dry_run)
{
    size_t missed = 0;
    const struct item *named = NULL;
    EACH (difference, differences) {
        const struct item *obstacle = difference->obstacle;
        if (!obstacle || obstacle == named || (dry_run && compare_can_unlock(difference)))
            continue;
        named = obstacle;
        missed += difference->saved != NULL;
        say_warning("%s is left as it is, since undo touches only what it can save first: %s %s",
                    say_printable(arena, difference->present->path),
                    obstacle == difference->present ? "it" : say_printable(arena, obstacle->path),
                    omit_explain(obstacle));
    }
    return missed;
}

/* Work that is gone and that the checkpoint never held must not pass for restored. */
static void name_losses(struct arena *arena, const struct comparison *comparison)
{
    EACH (item, &comparison->checkpoint.listing)
        if (omit_is_a_loss(*item) && compare_is_chosen(comparison, (*item)->path) &&
            !listing_find(&comparison->survey.listing, (*item)->path))
            say_warning("%s is gone, and is not in the checkpoint: it %s",
                        say_printable(arena, (*item)->path), omit_explain(*item));
}

static void print_preview(struct arena *arena, const struct comparison *comparison)
{
    size_t shown = 0;
    EACH (difference, &comparison->differences) {
        if ((difference->obstacle && !compare_can_unlock(difference)) ||
            !compare_is_shown(&comparison->differences, difference))
            continue;
        if (!shown++)
            say_notice("to go back to %s, undo would:",
                       changes_title(arena, &comparison->checkpoint));
        changes_print(action(difference), difference);
    }
    if (!shown)
        say_notice("nothing to undo since %s", changes_title(arena, &comparison->checkpoint));
}

static void print_summary(struct arena *arena, const struct comparison *comparison, uint64_t saved)
{
    const char *title = changes_title(arena, &comparison->checkpoint);
    if (!saved) {
        printf("Nothing to undo since %s.\n", title);
        return;
    }
    size_t restored = 0;
    size_t removed = 0;
    EACH (difference, &comparison->differences)
        if (!difference->obstacle && compare_is_shown(&comparison->differences, difference))
            ++*(difference->saved ? &restored : &removed);
    printf("Back to %s: %zu restored, %zu removed.\n"
           "To take this back: qodersbx undo --to %" PRIu64 "\n",
           title, restored, removed, saved);
    if (comparison->paths.count)
        printf("To put all else back too: qodersbx undo --to %" PRIu64 "\n",
               comparison->checkpoint.number);
}

static bool undo(struct arena *arena, const struct invocation *invocation, const char *id,
                 struct error *error)
{
    bool dry_run = invocation->dry_run;
    struct plan plan;
    if (!changes_plan(arena, &invocation->settings, &plan, error))
        return false;
    AUTO_SITE struct site *site = site_open(&plan, dry_run ? STORE_READ : STORE_WRITE, error);
    AUTO_COMPARISON struct comparison comparison = {0};
    struct manifest newest;
    uint64_t saved = 0;
    if (!site || !changes_find(arena, site, &invocation->words, id, &newest, &comparison, error) ||
        (!dry_run && !undo_comparison(site, &newest, &comparison, &saved, error)))
        return false;
    store_unlock(&site->store);
    say_progress_end();
    if (dry_run)
        print_preview(arena, &comparison);
    else if (!say_is_quiet())
        print_summary(arena, &comparison, saved);
    name_losses(arena, &comparison);
    size_t missed = name_obstacles(arena, &comparison.differences, dry_run);
    return !missed || dry_run ||
           error_set(error,
                     "%zu path%s not back; once the way is clear: qodersbx undo --to %" PRIu64,
                     missed, missed == 1 ? " is" : "s are", comparison.checkpoint.number);
}

static int run(struct arena *arena, char **arguments)
{
    const char *id = NULL;
    const struct own_option own[] = {{.name = "--to", .value = &id}, {0}};
    struct invocation invocation;
    struct error error;
    bool done = changes_read_options(arena, arguments, own, &invocation, &error) &&
                undo(arena, &invocation, id, &error);
    return done ? 0 : say_error(&error);
}

const struct subcommand cmd_undo = {
    .name = "undo",
    .usage = "[OPTION...] [--to ID] [--dry-run] [PATH...]",
    .summary = "Put the workspace, or these paths, back",
    .details =
        "  --to ID    The checkpoint; by default the newest that differs. The present state\n"
        "             is saved first, so a second undo takes the first one back\n"
        "  --dry-run  Only list what would be restored and removed\n",
    .run = run,
};
