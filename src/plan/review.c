/* After a command: what it left behind that the host would act on. */
#include "plan/place.h"
#include "plan/sighting.h"
#include "util/file.h"
#include "util/path.h"
#include "util/say.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

enum { MAX_NAMED = 8 };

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

static void set_aside(struct arena *arena, const struct plan *plan, const struct watch *watch)
{
    const char *name = path_name(watch->path);
    const char *shown = short_name(plan, watch->path);
    AUTO_CLOSE int folder =
        file_open_no_links(AT_FDCWD, path_parent(arena, watch->path), O_PATH | O_DIRECTORY);
    struct stat status;
    if (folder < 0 ? errno == ENOENT || errno == ENOTDIR
                   : fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT)
        return;
    if (folder < 0) {
        say_warning("cannot check %s: %s; look at it before you use version control here", shown,
                    strerror(errno));
        return;
    }
    if (watch->link && text_equal(place_read_link(arena, folder, name), watch->link))
        return;
    unlock(arena, folder);
    uint32_t tag = 0;
    (void)!getrandom(&tag, sizeof tag, 0);
    const char *aside = arena_format(arena, "%s.set-aside-%08x", name, tag);
    if (renameat(folder, name, folder, aside) == 0)
        say_warning("%s would redirect the repository's hooks or configuration, and was set aside "
                    "as %s",
                    shown, aside);
    else if (errno != ENOENT)
        say_warning("%s would redirect the repository's hooks or configuration, and cannot be set "
                    "aside: %s; remove it before you use version control here",
                    shown, strerror(errno));
}

static void review_new_worktrees(struct arena *arena, const struct plan *plan, const char *common)
{
    struct strings worktrees = listing_paths(arena, path_join(arena, common, "worktrees"), DT_DIR);
    EACH (folder, &worktrees) {
        if (strings_contain(&plan->notes->worktrees, *folder))
            continue;
        const char *pointer = path_join(arena, *folder, "commondir");
        if (!text_equal(file_read_no_links(arena, pointer, PATH_MAX, NULL), "../..\n"))
            set_aside(arena, plan, &(struct watch){pointer, NULL});
        set_aside(arena, plan, &(struct watch){path_join(arena, *folder, "config.worktree"), NULL});
    }
}

static bool was_there(const struct sighting *before, const char *path, const char *mark)
{
    for (size_t i = 0; i < before->survey.found.count; i++)
        if (text_equal(before->survey.found.items[i], path))
            return text_equal(before->marks.items[i], mark);
    return false;
}

static void review_workspace(struct arena *arena, const struct plan *plan)
{
    const struct sighting *before = plan->notes->sighting;
    struct survey_rules rules = sighting_rules(plan->settings->workspace);
    struct survey now = survey_take(arena, &rules, &before->survey);
    struct strings appeared = {0};
    struct strings closed = {0};
    EACH (path, &now.found) {
        const char *mark = sighting_mark(arena, *path);
        if (mark && !was_there(before, *path, mark) &&
            !strings_contain(&plan->notes->writable, *path))
            strings_add(arena, &appeared, short_name(plan, *path));
    }
    EACH (path, &now.closed)
        if (!strings_contain(&before->survey.closed, *path))
            strings_add(arena, &closed, short_name(plan, *path));
    if (appeared.count)
        say_warning("%s appeared during the run and can make the host run code; look before you "
                    "open the project or use git in it",
                    explain_some(arena, appeared, MAX_NAMED));
    if (closed.count)
        say_warning("%s can no longer be read, so what appeared there was not checked",
                    explain_some(arena, closed, MAX_NAMED));
}

void plan_review(struct arena *arena, const struct plan *plan)
{
    EACH (watch, &plan->notes->watches)
        set_aside(arena, plan, watch);
    EACH (folder, &plan->notes->git_folders)
        review_new_worktrees(arena, plan, *folder);
    review_workspace(arena, plan);
}
