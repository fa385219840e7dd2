#include "policy/plan/review.h"

#include "base/event.h"
#include "base/path.h"
#include "policy/plan/set_aside.h"
#include "policy/plan/startup.h"

enum { MAX_NAMED = 8 };

#define ADD_LINE(review, ...) \
    strings_add((review)->arena, &(review)->lines, arena_format((review)->arena, __VA_ARGS__))

static const char *short_name(const struct plan *plan, const char *path)
{
    const char *rest = path_below(path, plan->settings->workspace.files);
    return rest && *rest ? rest : path;
}

void review_set_aside(struct review *review)
{
    set_aside_review(review->arena, review->plan, &review->lines);
    startup_review(review);
}

void review_compare(struct review *review, const struct scan_marks *before,
                    const struct scan_marks *now)
{
    struct arena *arena = review->arena;
    const struct plan *plan = review->plan;
    struct strings appeared = {0};
    struct strings closed = {0};
    EACH (mark, &now->runs_code) {
        const char *path = scan_marked_path(arena, *mark);
        if (!strings_search(&before->runs_code, *mark) &&
            !strings_contain(&plan->notes->writable, path))
            strings_add(arena, &appeared, short_name(plan, path));
    }
    EACH (path, &now->closed)
        if (!strings_search(&before->closed, *path))
            strings_add(arena, &closed, short_name(plan, *path));
    if (appeared.count)
        ADD_LINE(review,
                 "%s appeared during the run and can make the host run code; look before you "
                 "open the project or use git in it",
                 explain_some(arena, appeared, MAX_NAMED));
    if (closed.count)
        ADD_LINE(review, "%s can no longer be read, so what appeared there was not checked",
                 explain_some(arena, closed, MAX_NAMED));
}

void plan_review(struct arena *arena, const struct plan *plan)
{
    const struct scan *before = plan->notes->scan;
    struct survey_rules rules = scan_rules(plan->settings->workspace.files);
    struct review review = {.arena = arena, .plan = plan};
    review_set_aside(&review);
    struct survey now = survey_take(arena, &rules, &before->survey);
    struct scan_marks marks = scan_mark(arena, &now);
    review_compare(&review, &before->marks, &marks);
    EACH (line, &review.lines)
        event_warning("%s", *line);
}
