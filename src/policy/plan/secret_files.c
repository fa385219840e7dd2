#include "policy/plan/secret_files.h"

#include "base/file.h"
#include "policy/plan/gittracked.h"
#include "policy/plan/mounts.h"
#include "policy/plan/names.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_SNIFFED = 32 * 1024, MAX_TEMPLATE = 256 * 1024, MAX_TEMPLATES = 1000 };

bool secret_files_hold(struct arena *arena, const char *path, const char *texts)
{
    AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    char start[MAX_SNIFFED];
    ssize_t length = fd < 0 ? -1 : read(fd, start, sizeof start - 1);
    if (length < 0)
        return true;
    start[length] = '\0';
    struct strings wanted = text_split(arena, texts, "|");
    char *rest = start;
    /* A value that comes from a variable is no secret itself. */
    for (const char *line; (line = strsep(&rest, "\n"));)
        EACH (text, &wanted)
            if (strstr(line, *text) && !strstr(line, "${"))
                return true;
    return false;
}

static bool is_visible(struct arena *arena, const struct plan *plan, const char *path)
{
    const struct mount *mount =
        plan_mount_of(plan, workspace_to_inside(arena, &plan->settings->workspace, path));
    return mounts_shows_host(mount);
}

/* One with a second name may be the secret itself, linked before the user filled that in. */
static const char *read_whole(struct arena *arena, const char *path)
{
    struct stat status;
    size_t length = 0;
    if (lstat(path, &status) < 0 || status.st_nlink != 1)
        return NULL;
    const char *text = file_read_no_links(arena, path, MAX_TEMPLATE, &length);
    return text && length && strlen(text) == length ? text : NULL;
}

bool secret_files_is_copy(struct arena *arena, const struct plan *plan, struct templates *templates,
                          const char *path)
{
    for (size_t i = 0; !templates->is_read && i < templates->paths->count && i < MAX_TEMPLATES;
         i++) {
        const char *each = templates->paths->items[i];
        const char *text = is_visible(arena, plan, each) ? read_whole(arena, each) : NULL;
        if (text)
            map_add(arena, &templates->texts, text);
    }
    templates->is_read = true;
    AUTO_ARENA struct arena scratch = {0};
    const char *text = templates->texts.count ? read_whole(&scratch, path) : NULL;
    return text && map_get(&templates->texts, text);
}

static bool is_unhidden(struct arena *arena, const struct settings *settings, const char *path)
{
    path = workspace_to_identity(arena, &settings->workspace, path);
    EACH (named, &settings->unhide_paths)
        if (path_within(path, path_resolve(arena, named->value)))
            return true;
    return false;
}

/* A checkout has brought them. */
static void drop_tracked(struct review *review, struct strings *paths)
{
    struct arena *arena = review->arena;
    bool *tracked = arena_alloc(arena, paths->count);
    struct gitrepo *repos = arena_alloc(arena, paths->count * sizeof *repos);
    for (size_t i = 0; i < paths->count; i++)
        if (!gitrepo_find(arena, path_parent(arena, paths->items[i]), &repos[i]))
            repos[i].top = NULL;
    /* The paths are sorted, so those of one checkout mostly lie together. */
    VECTOR(struct gittracked_query) queries = {0};
    for (size_t i = 0; i < paths->count; i++) {
        if (!repos[i].top)
            continue;
        PUSH(arena, &queries,
             (struct gittracked_query){path_below(paths->items[i], repos[i].top), &tracked[i]});
        if (i + 1 < paths->count && text_equal(repos[i].top, repos[i + 1].top))
            continue;
        gittracked_answer(arena, &repos[i], review->plan->notes->workspace_state, queries.items,
                          queries.count);
        queries.count = 0;
    }
    struct strings kept = {0};
    for (size_t i = 0; i < paths->count; i++)
        if (!tracked[i])
            strings_add(arena, &kept, paths->items[i]);
    *paths = kept;
}

void secret_files_review(struct review *review, const struct scan_marks *before,
                         const struct scan_marks *now)
{
    struct arena *arena = review->arena;
    const struct plan *plan = review->plan;
    struct templates templates = {.paths = &now->templates};
    struct strings fresh = {0};
    EACH (path, &now->secrets) {
        if (!is_visible(arena, plan, *path) ||
            (strings_search(&before->secrets, *path) && !review_has_changed(review, *path)))
            continue;
        const char *texts = names_find_path(arena, *path).detail;
        struct stat status;
        if (lstat(*path, &status) == 0 && S_ISREG(status.st_mode) &&
            !names_on_way(arena, review_name(review, *path), NAME_VENDORED) &&
            !is_unhidden(arena, plan->settings, *path) &&
            (!texts || secret_files_hold(arena, *path, texts)) &&
            !secret_files_is_copy(arena, plan, &templates, *path))
            strings_add(arena, &fresh, *path);
    }
    if (fresh.count && plan->settings->vcs != VCS_HIDDEN)
        drop_tracked(review, &fresh);
    struct strings names = {0};
    struct strings options = {0};
    EACH (path, &fresh) {
        const char *here = path_below(*path, plan->settings->folder);
        strings_add(arena, &names, review_name(review, *path));
        if (names.count <= REVIEW_MAX_NAMED)
            STRINGS_ADD(arena, &options, "--unhide", here && !strchr("-~", *here) ? here : *path);
    }
    if (names.count)
        REVIEW_ADD(review, "%s %s hidden from the next command on; %s keeps %s visible",
                   explain_some(arena, names, REVIEW_MAX_NAMED),
                   names.count == 1 ? "counts as a secret, and is" : "count as secrets, and are",
                   strings_quote(arena, &options), names.count == 1 ? "it" : "them");
}
