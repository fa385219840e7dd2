#include "plan/review.h"

#include "plan/place.h"
#include "util/file.h"
#include "util/path.h"
#include "util/say.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

enum { MAX_NAMED = 8 };

#define ADD_LINE(review, ...) \
    strings_add((review)->arena, &(review)->lines, arena_format((review)->arena, __VA_ARGS__))

static const char *short_name(const struct plan *plan, const char *path)
{
    const char *rest = path_below(path, plan->settings->workspace);
    return rest && *rest ? rest : path;
}

/* A command may have taken away our right to change the folder. */
static void unlock(struct arena *arena, int folder)
{
    struct stat status;
    if (fstat(folder, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(arena_format(arena, "/proc/self/fd/%d", folder), (status.st_mode & 07777) | S_IRWXU);
}

static void set_aside(struct review *review, const struct watch *watch)
{
    struct arena *arena = review->arena;
    const char *name = path_name(watch->path);
    const char *shown = short_name(review->plan, watch->path);
    AUTO_CLOSE int folder =
        file_open_no_links(AT_FDCWD, path_parent(arena, watch->path), O_PATH | O_DIRECTORY);
    struct stat status;
    if (folder < 0 ? errno == ENOENT || errno == ENOTDIR
                   : fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT)
        return;
    if (folder < 0) {
        ADD_LINE(review, "cannot check %s: %s; look at it before you use version control here",
                 shown, strerror(errno));
        return;
    }
    if (watch->link && text_equal(place_read_link(arena, folder, name), watch->link))
        return;
    unlock(arena, folder);
    uint32_t tag = 0;
    (void)!getrandom(&tag, sizeof tag, 0);
    const char *aside = arena_format(arena, "%s.set-aside-%08x", name, tag);
    if (renameat(folder, name, folder, aside) == 0)
        ADD_LINE(review,
                 "%s would redirect the repository's hooks or configuration, and was set aside "
                 "as %s",
                 shown, aside);
    else if (errno != ENOENT)
        ADD_LINE(review,
                 "%s would redirect the repository's hooks or configuration, and cannot be set "
                 "aside: %s; remove it before you use version control here",
                 shown, strerror(errno));
}

static void review_new_worktrees(struct review *review, const char *common)
{
    struct arena *arena = review->arena;
    struct strings worktrees = listing_paths(arena, path_join(arena, common, "worktrees"), DT_DIR);
    EACH (folder, &worktrees) {
        if (strings_contain(&review->plan->notes->worktrees, *folder))
            continue;
        const char *pointer = path_join(arena, *folder, "commondir");
        if (!text_equal(file_read_no_links(arena, pointer, PATH_MAX, NULL), "../..\n"))
            set_aside(review, &(struct watch){pointer, NULL});
        set_aside(review, &(struct watch){path_join(arena, *folder, "config.worktree"), NULL});
    }
}

void review_set_aside(struct review *review)
{
    EACH (watch, &review->plan->notes->watches)
        set_aside(review, watch);
    EACH (folder, &review->plan->notes->git_folders)
        review_new_worktrees(review, *folder);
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
    struct survey_rules rules = scan_rules(plan->settings->workspace);
    struct review review = {.arena = arena, .plan = plan};
    review_set_aside(&review);
    struct survey now = survey_take(arena, &rules, &before->survey);
    struct scan_marks marks = scan_mark(arena, &now);
    review_compare(&review, &before->marks, &marks);
    EACH (line, &review.lines)
        say_warning("%s", *line);
}
