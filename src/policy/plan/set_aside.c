#include "policy/plan/set_aside.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/plan/mounts.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

static const char *short_name(const struct plan *plan, const char *path)
{
    const char *rest = path_below(path, plan->settings->workspace.files);
    return rest && *rest ? rest : path;
}

static bool is_writable(const struct plan *plan, const char *path)
{
    const struct mount *mount = plan_mount_of(plan, path);
    return mounts_shows_host(mount) && mount->access == ACCESS_READ_WRITE;
}

/* A command may have taken away our right to search or change the folder. */
static void unlock(struct arena *arena, int folder)
{
    struct stat status;
    if (fstat(folder, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(arena_format(arena, "/proc/self/fd/%d", folder), (status.st_mode & 07777) | S_IRWXU);
}

static const char *rename_aside(struct arena *arena, const struct plan *plan, int folder,
                                const char *path)
{
    const char *name = path_name(path);
    const char *shown = short_name(plan, path);
    unlock(arena, folder);
    uint32_t tag = 0;
    (void)!getrandom(&tag, sizeof tag, 0);
    const char *aside = arena_format(arena, "%s.set-aside-%08x", name, tag);
    if (renameat(folder, name, folder, aside) == 0)
        return arena_format(
            arena,
            "%s would redirect the repository's hooks or configuration, and was set "
            "aside as %s; if you trust it, rename it back, and from then on "
            "--allow-path %s lets commands change it",
            shown, aside, text_quote(arena, shown));
    if (errno == ENOENT)
        return NULL;
    return arena_format(arena,
                        "%s would redirect the repository's hooks or configuration, and cannot be "
                        "set aside: %s; remove it before you use version control here",
                        shown, strerror(errno));
}

/* The watched path led through no link at the start, so one on the way is set aside in its place.
 */
static const char *set_aside(struct arena *arena, const struct plan *plan,
                             const struct git_redirect *watch)
{
    if (!is_writable(plan, watch->path))
        return NULL;
    AUTO_CLOSE int present = file_open_no_links(AT_FDCWD, watch->path, O_PATH);
    if (present < 0 && errno == ENOENT)
        return NULL;
    struct strings steps = text_split(arena, watch->path, "/");
    const char *path = "/";
    AUTO_CLOSE int at = open(path, O_PATH | O_CLOEXEC);
    EACH (step, &steps) {
        AUTO_CLOSE int folder = at;
        bool may_change = is_writable(plan, path);
        path = path_join(arena, path, *step);
        at = openat(folder, *step, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (at < 0 && errno == EACCES && may_change) {
            unlock(arena, folder);
            at = openat(folder, *step, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        }
        if (at < 0 && (errno == ENOENT || errno == ENOTDIR))
            return NULL;
        if (at < 0)
            return arena_format(
                arena, "cannot check %s: %s; look at it before you use version control here",
                short_name(plan, watch->path), strerror(errno));
        const char *link = place_read_link(arena, at, "");
        bool is_last = text_equal(path, watch->path);
        if (is_last && link && text_equal(link, watch->link))
            return NULL;
        if (is_last || (link && may_change))
            return rename_aside(arena, plan, folder, path);
    }
    return NULL;
}

static void review(struct arena *arena, const struct plan *plan, const struct git_redirect *watch,
                   struct strings *lines)
{
    const char *line = set_aside(arena, plan, watch);
    if (line)
        strings_add_once(arena, lines, line);
}

static void review_new_worktrees(struct arena *arena, const struct plan *plan, const char *common,
                                 struct strings *lines)
{
    struct strings worktrees = dirents_paths(arena, path_join(arena, common, "worktrees"), DT_DIR);
    EACH (folder, &worktrees) {
        if (strings_contain(&plan->notes->worktrees, *folder))
            continue;
        const char *pointer = path_join(arena, *folder, "commondir");
        if (!text_equal(file_read_no_links(arena, pointer, PATH_MAX, NULL), "../..\n"))
            review(arena, plan, &(struct git_redirect){pointer, NULL}, lines);
        review(arena, plan,
               &(struct git_redirect){path_join(arena, *folder, "config.worktree"), NULL}, lines);
    }
}

void set_aside_review(struct arena *arena, const struct plan *plan, struct strings *lines)
{
    EACH (watch, &plan->notes->watches)
        review(arena, plan, watch, lines);
    EACH (folder, &plan->notes->git_folders)
        review_new_worktrees(arena, plan, *folder, lines);
}
