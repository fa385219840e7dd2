#include "front/cli/changes.h"

#include "base/event.h"
#include "base/line.h"
#include "base/path.h"
#include "workspace/baseline.h"
#include "workspace/session.h"
#include "workspace/task/task.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

/* Moves from a deleted folder to the nearest one above it. Returns the path that it had, or NULL.
 */
static const char *leave_deleted_folder(struct arena *arena)
{
    const char *lost = text_from_environment("PWD");
    if (!lost || *lost != '/' || path_real(arena, ".") || errno != ENOENT)
        return NULL;
    lost = path_resolve(arena, lost);
    for (const char *folder = lost; folder[1]; folder = path_parent(arena, folder))
        if (chdir(folder) == 0)
            return lost;
    return NULL;
}

bool changes_read_options(struct arena *arena, char **arguments, const struct own_option *own,
                          struct invocation *invocation, struct error *error)
{
    if (!options_read_as(arena, arguments, own, OPTIONS_AMONG_WORDS, invocation, error)) {
        const char *lost = leave_deleted_folder(arena);
        if (!lost ||
            !options_read_as(arena, arguments, own, OPTIONS_AMONG_WORDS, invocation, error))
            return false;
        EACH (word, &invocation->words)
            *word = **word ? path_join(arena, lost, *word) : "";
    }
    if (invocation->script)
        return error_set(error, "this runs no script; leave out -c");
    return task_view_named(arena, &invocation->settings, error);
}

bool changes_plan(struct arena *arena, const struct settings *settings, struct plan *plan,
                  struct error *error)
{
    const struct plan_target target = {.backend = "native", .root = ROOT_HOST};
    return plan_build(arena, settings, &target, plan, error);
}

struct checkpoint_work *changes_open(struct arena *arena, const struct settings *settings,
                                     enum store_access access, struct error *error)
{
    struct plan *plan = arena_alloc(arena, sizeof *plan);
    struct checkpoint_work *work = changes_plan(arena, settings, plan, error)
                                       ? checkpoint_work_open(plan, access, error)
                                       : NULL;
    if (work && access == STORE_READ)
        store_warn_if_unfinished(&work->store);
    return work;
}

/* Links are followed only on the way to the workspace: one inside it may be what is to be undone.
 */
const char *changes_below_workspace(struct arena *arena, const struct settings *settings,
                                    const char *word)
{
    const char *path = path_clean(arena, path_join(arena, settings->folder, word));
    const char *below = path_below(path, settings->workspace.identity);
    for (const char *head = path; !below && head[1]; head = path_parent(arena, head))
        if (text_equal(path_real(arena, head), settings->workspace.identity))
            below = path_below(path, head);
    return *word ? below : NULL;
}

/* The item of `path`, or of the folder that is left out with it. */
static const struct item *find_nearest(const struct listing *listing, const char *path)
{
    const struct item *item = listing_find(listing, path);
    size_t place = listing_seek(listing, path);
    if (item || !place)
        return item;
    item = listing->items[place - 1];
    return item->omission && listing_is_under(path, item->path) ? item : NULL;
}

static bool check_path(const struct comparison *comparison, const char *path, struct error *error)
{
    const struct item *saved = find_nearest(&comparison->checkpoint.listing, path);
    const struct item *item = saved ? saved : find_nearest(&comparison->inventory.listing, path);
    if (!item)
        return error_set(error, "%s is neither in the workspace nor in checkpoint %" PRIu64, path,
                         comparison->checkpoint.number);
    const struct difference *difference = compare_find(comparison, item->path);
    if (item->omission && !difference && (saved || !omit_is_a_loss(item)))
        return error_set(error, "%s is not in checkpoint %" PRIu64 ": %s %s", path,
                         comparison->checkpoint.number,
                         text_equal(item->path, path) ? "it" : item->path, omit_explain(item));
    return true;
}

bool changes_find(struct arena *arena, struct checkpoint_work *work, const struct strings *words,
                  const char *id, struct comparison *comparison, struct error *error)
{
    const struct settings *settings = work->plan->settings;
    EACH (word, words) {
        const char *path = changes_below_workspace(arena, settings, *word);
        if (!path)
            return error_set(error, "'%s' is not a path in the workspace %s", *word,
                             settings->workspace.identity);
        strings_add(arena, &comparison->paths, path);
    }
    if (!baseline_choose(work, id, comparison, error))
        return false;
    event_progress_end();
    EACH (path, &comparison->paths)
        if (!check_path(comparison, *path, error))
            return false;
    return true;
}

bool changes_choose_session(struct arena *arena, const struct checkpoint_work *work,
                            const struct session_choice *choice, const char **checkpoint,
                            struct error *error)
{
    const char *workspace = work->workspace.files;
    if (!choice->is_given)
        return true;
    if (*checkpoint)
        return error_set(error, "name a session or a checkpoint, and not both");
    const char *id = choice->id ?: session_latest(arena, workspace);
    if (!id)
        return error_set(error, "no session has begun with a checkpoint in %s", workspace);
    uint64_t number;
    *checkpoint = session_checkpoint(arena, workspace, id, error);
    return *checkpoint &&
           ((store_find(&work->store, *checkpoint, &number, error) &&
             !store_is_foreign(&work->store, number)) ||
            error_set(error,
                      "the checkpoint from which the session %s began is gone; `qodersbx "
                      "checkpoint --list` shows the others",
                      id));
}

const char *changes_age(struct arena *arena, uint64_t moment)
{
    static const struct {
        uint64_t seconds;
        const char *name;
    } units[] = {{86400, "day"}, {3600, "hour"}, {60, "minute"}};
    uint64_t now = (uint64_t)time(NULL);
    for (size_t i = 0; moment < now && i < COUNT_OF(units); i++) {
        uint64_t count = (now - moment) / units[i].seconds;
        if (count)
            return arena_format(arena, "%" PRIu64 " %s%s ago", count, units[i].name,
                                count == 1 ? "" : "s");
    }
    return "just now";
}

const char *changes_title(struct arena *arena, const struct manifest *checkpoint)
{
    return arena_format(arena, "checkpoint %" PRIu64 " (%s, %s)", checkpoint->number,
                        line_printable(arena, checkpoint->reason),
                        changes_age(arena, checkpoint->time));
}

struct json *changes_json(struct arena *arena, const struct differences *differences)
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
    return all;
}

void changes_print(const char *word, const struct difference *difference)
{
    static int colour = -1;
    if (colour < 0)
        colour = line_uses_colour(STDOUT_FILENO);
    AUTO_ARENA struct arena arena = {0};
    const struct item *item = compare_item(difference);
    const char *tint = !difference->saved    ? "\033[32m"
                       : difference->present ? "\033[33m"
                                             : "\033[31m";
    printf("%s%-8s%s  %s%s%s\n", colour ? tint : "", word, colour ? "\033[0m" : "",
           line_printable(&arena, listing_name(item)), S_ISDIR(item->mode) ? "/" : "",
           difference->exception == EXCEPT_LOST ? "  (not in the checkpoint)" : "");
}
