/* After a command: renames what it made that would redirect version control on the host. */
#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/plan/mounts.h"
#include "policy/plan/review.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

void set_aside_unlock(struct arena *arena, int folder)
{
    struct stat status;
    if (fstat(folder, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(arena_format(arena, "/proc/self/fd/%d", folder), (status.st_mode & 07777) | S_IRWXU);
}

static void rename_aside(struct review *review, int folder, const char *path, const char *danger)
{
    struct arena *arena = review->arena;
    const char *name = path_name(path);
    const char *shown = workspace_short_name(&review->plan->settings->workspace, path);
    set_aside_unlock(arena, folder);
    uint32_t tag = 0;
    (void)!getrandom(&tag, sizeof tag, 0);
    const char *aside = arena_format(arena, "%s.set-aside-%08x", name, tag);
    if (renameat(folder, name, folder, aside) == 0)
        REVIEW_ADD(review,
                   "%s would %s, and was set "
                   "aside as %s; if you trust it, rename it back, and from then on "
                   "--allow-path %s lets commands change it",
                   shown, danger, aside, text_quote(arena, shown));
    else if (errno != ENOENT)
        REVIEW_ADD(review,
                   "%s would %s, and cannot be "
                   "set aside: %s; remove it before you use version control here",
                   shown, danger, strerror(errno));
}

/* The watched path led through no link at the start, so one on the way is set aside in its place.
 */
static void set_aside(struct review *review, const struct git_redirect *watch, const char *danger)
{
    struct arena *arena = review->arena;
    const struct plan *plan = review->plan;
    if (!mounts_can_write(arena, plan, watch->path))
        return;
    AUTO_CLOSE int present = file_open_no_links(AT_FDCWD, watch->path, O_PATH);
    if (present < 0 && errno == ENOENT)
        return;
    struct strings steps = text_split(arena, watch->path, "/");
    const char *path = "/";
    AUTO_CLOSE int at = open(path, O_PATH | O_CLOEXEC);
    EACH (step, &steps) {
        AUTO_CLOSE int folder = at;
        bool may_change = mounts_can_write(arena, plan, path);
        path = path_join(arena, path, *step);
        at = openat(folder, *step, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (at < 0 && errno == EACCES && may_change) {
            set_aside_unlock(arena, folder);
            at = openat(folder, *step, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        }
        if (at < 0 && errno != ENOENT && errno != ENOTDIR)
            REVIEW_ADD(
                review, "cannot check %s: %s; look at it before you use version control here",
                workspace_short_name(&plan->settings->workspace, watch->path), strerror(errno));
        if (at < 0)
            return;
        const char *link = path_read_link(arena, at, "");
        bool is_last = text_equal(path, watch->path);
        if (is_last ? !link || !text_equal(link, watch->link) : link && may_change) {
            rename_aside(review, folder, path, danger);
            return;
        }
    }
}

void set_aside_file(struct review *review, const char *path, const char *danger)
{
    set_aside(review, &(struct git_redirect){path, NULL}, danger);
}

static void review_new_worktrees(struct review *review, const char *common)
{
    struct arena *arena = review->arena;
    struct strings worktrees = dirents_paths(arena, path_join(arena, common, "worktrees"), DT_DIR);
    EACH (folder, &worktrees) {
        if (strings_contain(&review->plan->notes->worktrees, *folder))
            continue;
        const char *pointer = path_join(arena, *folder, "commondir");
        if (!text_equal(file_read_no_links(arena, pointer, PATH_MAX, NULL), "../..\n"))
            set_aside_file(review, pointer, SET_ASIDE_REDIRECTS);
        set_aside_file(review, path_join(arena, *folder, "config.worktree"), SET_ASIDE_REDIRECTS);
    }
}

void set_aside_review(struct review *review)
{
    EACH (watch, &review->plan->notes->redirects)
        set_aside(review, watch, SET_ASIDE_REDIRECTS);
    EACH (folder, &review->plan->notes->git_folders)
        review_new_worktrees(review, *folder);
    struct error error;
    if (!plan_merge_git_copies(review->plan, true, &error))
        REVIEW_ADD(review, "%s; the next command with --vcs writable tries again", error.text);
}
