#include "front/cli/undo_report.h"

#include "base/event.h"
#include "base/line.h"
#include "base/path.h"
#include "formats/gitrefs.h"
#include "front/cli/changes.h"
#include "workspace/attributes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { SHORT_ID = 12, FEW = 20 };

void undo_report_preview(struct arena *arena, const struct comparison *comparison)
{
    size_t shown = 0;
    EACH (difference, &comparison->differences) {
        if ((difference->exception && !compare_can_unlock(difference)) ||
            !compare_is_shown(&comparison->differences, difference))
            continue;
        if (!shown++)
            event_notice("to go back to %s, undo would:",
                         changes_title(arena, &comparison->checkpoint));
        changes_print(difference->saved ? "restore" : "remove", difference);
    }
    if (!shown)
        event_notice("nothing to undo since %s", changes_title(arena, &comparison->checkpoint));
}

void undo_report_summary(struct arena *arena, const struct comparison *comparison,
                         const struct undo *undo)
{
    const char *title = changes_title(arena, &comparison->checkpoint);
    size_t restored = 0;
    size_t removed = 0;
    bool missed = false;
    EACH (difference, &comparison->differences) {
        if (!difference->exception && compare_is_shown(&comparison->differences, difference))
            ++*(difference->saved ? &restored : &removed);
        missed |= compare_is_missed(difference);
    }
    if (!undo->saved) {
        printf("Nothing %s since %s.\n", missed ? "can be undone" : "to undo", title);
        return;
    }
    printf("%s to %s: %zu restored, %zu removed.\n"
           "To take this back: qodersbx undo --to %" PRIu64 "\n",
           missed ? "Partly back" : "Back", title, restored, removed, undo->saved);
    if (undo->saved_first && undo->saved_first != undo->saved)
        printf("Checkpoint %" PRIu64 " holds the state before the undo that was interrupted.\n",
               undo->saved_first);
    if (comparison->paths.count || undo->kept.count)
        printf("To put all else back too: qodersbx undo --to %" PRIu64 "\n",
               comparison->checkpoint.number);
}

static const char *short_name(const char *name)
{
    const char *rest = text_after(name, "refs/heads/");
    return rest ? rest : text_starts_with(name, "refs/") ? name + strlen("refs/") : name;
}

static const char *short_value(struct arena *arena, const char *value)
{
    const char *name = text_after(value, "ref: ");
    return line_printable(arena,
                          name ? short_name(name) : arena_format(arena, "%.*s", SHORT_ID, value));
}

void undo_report_branches(struct arena *arena, const struct comparison *comparison, bool dry_run)
{
    EACH (move, &comparison->moves) {
        const char *ref = line_printable(
            arena,
            arena_format(arena, "%s%s%s%s",
                         text_starts_with(move->name, "refs/heads/") ? "branch " : "",
                         short_name(move->name), text_equal(move->git_folder, ".git") ? "" : " in ",
                         text_equal(move->git_folder, ".git") ? "" : move->git_folder));
        if (!move->to)
            event_notice("%s stays at %s, since it is new or checked out elsewhere", ref,
                         short_value(arena, move->from));
        else if (!move->from)
            event_notice("%s %s back, at %s", ref, dry_run ? "would come" : "is",
                         short_value(arena, move->to));
        else
            event_warning("%s %s from %s back to %s; no commit is deleted", ref,
                          dry_run ? "would move" : "moved", short_value(arena, move->from),
                          short_value(arena, move->to));
    }
}

void undo_report_unsaved_branch(struct arena *arena, const struct checkpoint_work *work,
                                const struct comparison *comparison)
{
    const char *workspace = work->workspace.files;
    struct gitrepo repo;
    if (!gitrepo_find(arena, workspace, &repo) || !gitrepo_points_back(arena, &repo))
        return;
    const char *path = path_join(arena, repo.git_folder, "logs/HEAD");
    const char *below = path_below(path, workspace);
    struct store_name name = store_name(comparison->checkpoint.number, "checkpoint");
    struct stat log;
    struct stat saved;
    if (comparison->paths.count ||
        (below && listing_find(&comparison->checkpoint.listing, below)) || lstat(path, &log) < 0 ||
        fstatat(work->store.folder, name.text, &saved, 0) < 0 ||
        listing_time(log.st_mtim) <= listing_time(saved.st_mtim))
        return;
    struct gitrefs refs = gitrefs_read(arena, &repo);
    const char *head = gitrefs_get(&refs, "HEAD");
    if (head)
        event_warning("git's HEAD (%s) has moved since the checkpoint, which does not hold it, and "
                      "stays; `git reflog` shows where it was",
                      short_value(arena, head));
}

static void name_exception(struct arena *arena, const struct difference *difference)
{
    const char *path = line_printable(arena, listing_name(compare_item(difference)));
    const char *cause = line_printable(arena, listing_name(difference->cause));
    switch (difference->exception) {
    case EXCEPT_UNSAVED:
        event_warning("%s is left as it is, since undo touches only what it can save first: %s %s",
                      path, text_equal(path, cause) ? "it" : cause,
                      omit_explain(difference->cause));
        break;
    case EXCEPT_LOST:
        event_warning("%s %s, and is not in the checkpoint: it %s", path,
                      difference->present ? "has changed" : "is gone",
                      omit_explain(difference->cause));
        break;
    case EXCEPT_REPOSITORY:
        event_warning("%s is left as it is, since it holds history that the checkpoint does not; "
                      "remove it yourself if it is not wanted",
                      cause);
        break;
    case EXCEPT_OTHER_STORE:
        event_warning(
            "%s is left as it is, since restoring it would lose newer history; use its own "
            "tool, or move it away",
            cause);
        break;
    case EXCEPT_FORBIDDEN:
        event_warning("%s is left as it is, since you may not write in it", cause);
        break;
    case EXCEPT_IN_THE_WAY:
        event_warning("%s is not back, since the folder in its place holds %s", path, cause);
        break;
    default:
        break;
    }
}

/* Commands cannot delete these, so their loss is no failure of undo. It must be known, though. */
static void name_gone(struct arena *arena, const struct comparison *comparison)
{
    EACH (each, &comparison->checkpoint.listing) {
        const struct item *item = *each;
        if ((item->omission == OMIT_HIDDEN || item->omission == OMIT_VCS) &&
            compare_is_chosen(comparison, item->path) &&
            !listing_find(&comparison->inventory.listing, item->path))
            event_warning("%s is gone, and is not in the checkpoint: it %s",
                          line_printable(arena, item->path), omit_explain(item));
    }
}

static size_t name_shortfalls(struct arena *arena, const struct changes *changes)
{
    size_t missed = 0;
    struct strings narrowed = {0};
    EACH (change, changes) {
        const struct item *item = change->wanted;
        if (change->shortfall && ++missed)
            event_warning("%s lacks its group, its ACL or another attribute: %s",
                          line_printable(arena, listing_name(item)), strerror(change->shortfall));
        if (item && !S_ISLNK(item->mode) && attributes_mode(item, change->present) != item->mode)
            strings_add(arena, &narrowed, listing_name(item));
    }
    if (narrowed.count)
        event_warning("this checkpoint is too old to hold ACLs, so these private files get fewer "
                      "group permissions:%s",
                      undo_report_paths(arena, &narrowed));
    return missed;
}

size_t undo_report_exceptions(struct arena *arena, const struct comparison *comparison,
                              const struct undo *undo, bool dry_run)
{
    size_t missed = name_shortfalls(arena, &undo->changes);
    const struct item *named = NULL;
    EACH (difference, &comparison->differences) {
        if (!difference->exception || (dry_run && compare_can_unlock(difference)))
            continue;
        missed += compare_is_missed(difference);
        if (difference->cause == named || difference->exception == EXCEPT_HISTORY)
            continue;
        named = difference->cause;
        name_exception(arena, difference);
    }
    name_gone(arena, comparison);
    return missed;
}

const char *undo_report_paths(struct arena *arena, const struct strings *paths)
{
    AUTO_BUFFER struct buffer lines = {0};
    for (size_t i = 0; i < SMALLER(paths->count, (size_t)FEW); i++)
        buffer_format(&lines, "\n  %s", line_printable(arena, paths->items[i]));
    if (paths->count > FEW)
        buffer_format(&lines, "\n  and %zu more", paths->count - FEW);
    return buffer_copy(arena, &lines);
}
