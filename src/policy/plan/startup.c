/* The files in the home folder that the host runs: shells' start-up files, services and the like.
 */
#include "base/path.h"
#include "formats/table.h"
#include "policy/plan/guard.h"
#include "policy/plan/names.h"
#include "policy/plan/review.h"

#include <fcntl.h>
#include <string.h>

/* Where the path leads, as a text to compare; "" if there is nothing at all. */
static const char *target_of(struct arena *arena, const char *path)
{
    struct place place;
    if (place_find_on_host(arena, path, &place))
        return place.real;
    if (errno != ENOENT && errno != ENOTDIR)
        return strerror(errno);
    const char *link = path_read_link(arena, AT_FDCWD, path);
    return link ? arena_format(arena, "nowhere: %s", link) : "";
}

static bool is_writable(struct draft *draft, const char *path)
{
    const char *real = path_resolve(draft->arena, path);
    return mounts_can_write(draft->arena, draft->plan,
                            workspace_to_files(draft->arena, draft->workspace, real));
}

static void guard_path(struct draft *draft, const char *path)
{
    static const struct guard guard = {
        .reason = "it makes the host run code", .remedy = "--allow-path", .pins = true};
    struct arena *arena = draft->arena;
    struct place place;
    path = workspace_to_files(arena, draft->workspace, path);
    if (place_find(draft, path, &place)) {
        if (!path_within(draft->settings->home, place.real))
            guard_protect(draft, &place, &guard);
    } else if (errno == EACCES) {
        strings_add(arena, &draft->unreachable, path);
    }
    bool is_scanned = workspace_relative(draft->workspace, path) &&
                      names_find_path(arena, path).kind == NAME_PROTECTED;
    if (is_scanned || strings_contain(&draft->notes->needed, path) ||
        !is_writable(draft, path_parent(arena, path)))
        return;
    const char *target = target_of(arena, path);
    PUSH(arena, &draft->notes->startup,
         (struct startup_watch){path, sha256_of(target, strlen(target))});
}

static bool settings_are_writable(struct draft *draft)
{
    static const char *const folders[] = {"~", "~/.local", "${XDG_CONFIG_HOME:-~/.config}",
                                          "${XDG_DATA_HOME:-~/.local/share}", "$ZDOTDIR"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *path = table_path(draft->arena, draft->settings->home, folders[i]);
        if (path && is_writable(draft, path))
            return true;
    }
    return false;
}

void startup_guard(struct draft *draft)
{
    struct arena *arena = draft->arena;
    if (!settings_are_writable(draft))
        return;
    struct table table = table_read(arena, "config/startup-paths.txt");
    EACH (row, &table) {
        const char *path = table_path(arena, draft->settings->home, row->word[1]);
        if (path && (text_equal(row->word[0], "path") || is_writable(draft, draft->settings->home)))
            guard_path(draft, path);
    }
}

void startup_review(struct review *review)
{
    struct arena *arena = review->arena;
    struct strings appeared = {0};
    EACH (watch, &review->plan->notes->startup) {
        const char *target = target_of(arena, watch->path);
        struct sha256_hex now = sha256_of(target, strlen(target));
        if (*target && !text_equal(now.text, watch->target.text))
            strings_add(arena, &appeared, watch->path);
        watch->target = now;
    }
    if (appeared.count)
        REVIEW_ADD(review,
                   "%s appeared during the run and can make the host run code; look "
                   "before you log in again or start a shell",
                   explain_some(arena, appeared, REVIEW_MAX_NAMED));
}
