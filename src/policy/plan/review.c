#include "policy/plan/review.h"

#include "base/event.h"
#include "policy/plan/git_hooks.h"
#include "policy/plan/git_review.h"
#include "policy/plan/made_inside.h"
#include "policy/plan/secret_files.h"

bool review_has_changed(const struct review *review, const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return errno != ENOENT && errno != ENOTDIR;
    return status.st_ctim.tv_sec != review->since.tv_sec
               ? status.st_ctim.tv_sec > review->since.tv_sec
               : status.st_ctim.tv_nsec >= review->since.tv_nsec;
}

const char *review_name(const struct review *review, const char *path)
{
    return workspace_short_name(&review->plan->settings->workspace, path);
}

void review_compare(struct review *review, const struct scan_marks *before,
                    const struct scan_marks *now)
{
    struct arena *arena = review->arena;
    const struct plan *plan = review->plan;
    struct strings appeared = {0};
    struct strings closed = {0};
    review->since = before->taken;
    /* Nothing of a task reaches the host but by an apply, which leaves such files out. */
    if (workspace_is_task(plan->settings)) {
        secret_files_review(review, before, now);
        return;
    }
    git_hooks_review(review);
    git_review(review, &now->runs_code);
    secret_files_review(review, before, now);
    EACH (path, &now->runs_code) {
        bool is_new = !text_equal(map_get(&before->by_path, *path), map_get(&now->by_path, *path));
        if (is_new && !strings_contain(&plan->notes->writable, *path))
            strings_add(arena, &appeared, review_name(review, *path));
        made_inside_review(review, *path, is_new);
    }
    EACH (path, &now->closed)
        if (!strings_search(&before->closed, *path))
            strings_add(arena, &closed, review_name(review, *path));
    if (appeared.count)
        REVIEW_ADD(review,
                   "%s appeared during the run and can make the host run code; look before you "
                   "open the project or use git in it",
                   explain_some(arena, appeared, REVIEW_MAX_NAMED));
    if (closed.count)
        REVIEW_ADD(review, "%s can no longer be read, so what appeared there was not checked",
                   explain_some(arena, closed, REVIEW_MAX_NAMED));
}

void plan_review(struct arena *arena, const struct plan *plan)
{
    if (plan->target.is_remote)
        return;
    const struct scan *before = plan->notes->scan;
    struct walk_rules rules = scan_rules(&plan->settings->workspace);
    struct review review = {.arena = arena, .plan = plan};
    set_aside_review(&review);
    startup_review(&review);
    struct walk_result now = walk_tree(arena, &rules, &before->walked, -1);
    struct scan_marks marks = scan_mark(arena, &now);
    review_compare(&review, &before->marks, &marks);
    EACH (line, &review.lines)
        event_warning("%s", *line);
    if (plan->notes->git_copies.count)
        plan_tell_kept_lines(plan, "");
}
