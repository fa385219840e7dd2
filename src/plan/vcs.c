#include "plan/vcs.h"

#include "plan/gitconfig.h"
#include "plan/guard.h"
#include "plan/listing.h"
#include "plan/names.h"
#include "util/file.h"
#include "util/path.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

enum { MAX_INCLUDES = 16, MAX_MODULE_DEPTH = 16 };

static const struct guard read_only = {.reason = "version control", .remedy = "--vcs writable"};
static const struct guard runs_code = {.reason = "version control runs what it names on the host",
                                       .remedy = "--allow-path",
                                       .pins = true};
static const struct guard hidden = {.reason = "version control, which is set to be hidden",
                                    .remedy = "--vcs read-only",
                                    .stand_in = "# Hidden by qodersbx: --vcs hidden.\n"};

static bool is_writable(struct draft *draft, const char *path)
{
    const struct mount *mount = plan_mount_of(draft->plan, path);
    return mounts_shows_host(mount) && mount->access == ACCESS_READ_WRITE;
}

/* A grant of the folder itself lifts the rules for all that is in it. */
static bool is_lifted(const struct draft *draft, const char *path)
{
    EACH (granted, &draft->notes->writable)
        if (path_within(path, *granted) && names_find("", path_name(*granted)).kind == NAME_VCS)
            return true;
    return strings_contain(&draft->notes->writable, path);
}

/* For what decides which code runs: read-only if it is there, and watched if it cannot be. */
static void fix(struct draft *draft, const char *path)
{
    if (!is_writable(draft, path) || is_lifted(draft, path))
        return;
    struct place place;
    bool found = place_find(draft->arena, path, &place);
    if (found)
        guard_protect(draft, &place, &runs_code);
    if (found && !place.links.count)
        return;
    if (place_find(draft->arena, path_parent(draft->arena, path), &place) &&
        S_ISDIR(place.status.st_mode))
        guard_pin(draft, place.real);
    PUSH(draft->arena, &draft->notes->watches,
         (struct watch){path, place_read_link(draft->arena, AT_FDCWD, path)});
}

/* Only in what the user shares: a hostile name must not have us copy a file of the system. */
static bool find_shared(struct draft *draft, const char *path, const char *git_folder,
                        struct place *place)
{
    return place_find(draft->arena, path, place) &&
           (path_within(place->real, git_folder) ||
            path_within(place->real, draft->settings->workspace) ||
            path_within_any(place->real, &draft->notes->granted));
}

static void guard_config(struct draft *draft, const char *path, const char *git_folder,
                         const char *top)
{
    struct arena *arena = draft->arena;
    struct strings files = {0};
    fix(draft, path);
    strings_add(arena, &files, path);
    for (size_t i = 0; i < files.count && i < MAX_INCLUDES; i++) {
        struct place place;
        if (!find_shared(draft, files.items[i], git_folder, &place))
            continue;
        if (i > 0)
            guard_protect(draft, &place, &runs_code);
        const char *text = guard_scrub(draft, &place);
        struct gitconfig config = gitconfig_parse(arena, text ? text : "");
        EACH (entry, &config)
            if (gitconfig_include_condition(arena, entry))
                strings_add_once(
                    arena, &files,
                    gitconfig_path(arena, path_parent(arena, files.items[i]), entry->value));
        const char *hooks = gitconfig_get(&config, "core.hookspath");
        if (top && hooks && place_find(arena, gitconfig_path(arena, top, hooks), &place) &&
            !text_equal(place.real, top))
            guard_protect(draft, &place, &runs_code);
    }
}

static bool holds(struct arena *arena, const char *folder, const char *name)
{
    struct stat status;
    return lstat(path_join(arena, folder, name), &status) == 0;
}

static void guard_worktree(struct draft *draft, const char *folder, const char *common)
{
    struct arena *arena = draft->arena;
    strings_add(arena, &draft->notes->worktrees, folder);
    fix(draft, path_join(arena, folder, "commondir"));
    fix(draft, path_join(arena, folder, "gitdir"));
    guard_config(draft, path_join(arena, folder, "config.worktree"), common, NULL);
}

static bool hide_if_locked(struct draft *draft, const char *path, const struct stat *status)
{
    if (listing_is_locked(status))
        guard_hide_closed(draft, path);
    return listing_is_locked(status);
}

static struct strings open_subfolders(struct draft *draft, const char *folder)
{
    struct stat status;
    if (lstat(folder, &status) < 0 || hide_if_locked(draft, folder, &status))
        return (struct strings){0};
    struct strings all = listing_paths(draft->arena, folder, DT_DIR);
    struct strings open = {0};
    EACH (child, &all)
        if (lstat(*child, &status) == 0 && !hide_if_locked(draft, *child, &status))
            strings_add(draft->arena, &open, *child);
    return open;
}

static void guard_git_folder(struct draft *draft, const char *folder, const char *top)
{
    struct arena *arena = draft->arena;
    guard_config(draft, path_join(arena, folder, "config"), folder, top);
    if (strings_contain(&draft->git_folders, folder))
        return;
    strings_add(arena, &draft->git_folders, folder);
    guard_config(draft, path_join(arena, folder, "config.worktree"), folder, top);
    if (is_writable(draft, folder) && !is_lifted(draft, folder)) {
        fix(draft, path_join(arena, folder, "hooks"));
        /* Only a worktree's folder has one, so even one that a killed run left is set aside. */
        PUSH(arena, &draft->notes->watches,
             (struct watch){path_join(arena, folder, "commondir"), NULL});
        strings_add(arena, &draft->notes->git_folders, folder);
        guard_pin(draft, folder);
    }
    struct strings worktrees = open_subfolders(draft, path_join(arena, folder, "worktrees"));
    EACH (worktree, &worktrees)
        guard_worktree(draft, *worktree, folder);
}

/* A submodule's name may hold slashes, and a command can make any folder on the way look like a
 * repository, so the search goes on inside one. */
static void guard_modules(struct draft *draft, const char *folder, bool is_repository,
                          unsigned depth)
{
    struct strings children = open_subfolders(draft, folder);
    for (size_t i = 0; depth < MAX_MODULE_DEPTH && i < children.count; i++) {
        const char *child = children.items[i];
        const char *name = path_name(child);
        bool has_config = holds(draft->arena, child, "config");
        bool is_bulky =
            text_equal(name, "objects") || text_equal(name, "refs") || text_equal(name, "logs");
        if (has_config)
            guard_git_folder(draft, child, NULL);
        if (!is_repository || !is_bulky)
            guard_modules(draft, child, has_config, depth + 1);
    }
}

static bool may_follow(struct draft *draft, const struct gitrepo *repo)
{
    /* A command that can write a worktree's folder can make that point back. */
    return gitrepo_points_back(draft->arena, repo) &&
           (!path_within_any(repo->git_folder, &draft->changeable) ||
            path_within_any(repo->common, &draft->changeable)) &&
           !mounts_is_state(draft, repo->common) && !mounts_is_reserved(repo->common);
}

/* A bare repository may have its other checkouts inside it. */
static void hide_other_checkouts(struct draft *draft, const char *common)
{
    static const struct guard other = {
        .reason = "another checkout", .remedy = "--read-path", .stand_in = "", .pins = true};
    struct arena *arena = draft->arena;
    struct strings worktrees = listing_paths(arena, path_join(arena, common, "worktrees"), DT_DIR);
    EACH (worktree, &worktrees) {
        const char *file = gitrepo_read_pointer(arena, path_join(arena, *worktree, "gitdir"), "");
        struct place top;
        if (file && place_find(arena, path_parent(arena, file), &top) &&
            path_within(top.real, common) && !path_within(draft->settings->workspace, top.real) &&
            !path_within(top.real, draft->settings->workspace) &&
            !path_within_any(top.real, &draft->notes->granted))
            guard_hide(draft, &top, &other);
    }
}

static void guard_folder(struct draft *draft, const struct place *place)
{
    if (draft->settings->vcs == VCS_HIDDEN)
        guard_hide(draft, place, &hidden);
    else if (draft->settings->vcs == VCS_READ_ONLY)
        guard_protect(draft, place, &read_only);
    else
        guard_pin(draft, place->real);
}

static void show_common(struct draft *draft, const struct place *named, const struct place *common)
{
    /* With the links on the way that the .git file takes, unless a sandbox can change them. */
    struct place shown = *common;
    const char *rest = path_below(named->real, common->real);
    if (!place_link_within(named, &draft->changeable) && text_ends_with(named->named, rest)) {
        shown.links = named->links;
        shown.named =
            path_clean(draft->arena, arena_copy_bytes(draft->arena, named->named,
                                                      strlen(named->named) - strlen(rest)));
    }
    bool writable = draft->settings->vcs == VCS_WRITABLE;
    mounts_show(draft, &shown, writable ? ACCESS_READ_WRITE : ACCESS_READ_ONLY, read_only.reason);
    EACH (mount, &draft->plan->mounts)
        if (mount->reason == read_only.reason && !writable)
            mount->remedy = read_only.remedy;
    hide_other_checkouts(draft, common->real);
}

static bool follow_git_file(struct draft *draft, const char *file, struct gitrepo *repo)
{
    struct arena *arena = draft->arena;
    const char *pointer = gitrepo_read_pointer(arena, file, "gitdir: ");
    struct place folder;
    struct place common;
    if (!pointer || !place_find(arena, pointer, &folder))
        return false;
    if (!gitrepo_open(arena, path_parent(arena, file), repo) ||
        !text_equal(repo->git_folder, folder.real) || !may_follow(draft, repo) ||
        !place_find(arena, repo->common, &common) || common.links.count) {
        if (text_equal(path_parent(arena, file), draft->settings->workspace) &&
            !guard_is_visible(draft, folder.real))
            DRAFT_WARN(draft,
                       "%s is not followed, since %s does not point back; if git needs it, try "
                       "`git worktree repair`, or --read-path",
                       file, folder.real);
        return false;
    }
    if (draft->settings->vcs != VCS_HIDDEN && !guard_is_visible(draft, common.real) &&
        !path_within_any(common.real, &draft->changeable))
        show_common(draft, &folder, &common);
    guard_folder(draft, &common);
    return true;
}

void vcs_guard(struct draft *draft, const char *path, struct checkouts *checkouts)
{
    struct arena *arena = draft->arena;
    struct place place;
    if (!find_shared(draft, path, path, &place) ||
        path_within(draft->settings->workspace, place.real))
        return;
    bool is_git = text_equal(path_name(path), ".git");
    struct gitrepo repo = {
        .top = path_parent(arena, path), .git_folder = place.real, .common = place.real};
    if (hide_if_locked(draft, place.real, &place.status))
        return;
    if (S_ISDIR(place.status.st_mode)) {
        guard_folder(draft, &place);
    } else {
        if (draft->settings->vcs == VCS_HIDDEN)
            guard_hide(draft, &place, &hidden);
        else
            guard_protect(draft, &place,
                          &(struct guard){.reason = runs_code.reason, .remedy = runs_code.remedy});
        if (!is_git || !follow_git_file(draft, place.real, &repo))
            return;
    }
    const char *config = names_find("", path_name(path)).detail;
    if (is_git) {
        guard_git_folder(draft, repo.common, repo.top);
        guard_modules(draft, path_join(arena, repo.common, "modules"), false, 0);
        PUSH(arena, checkouts, (struct checkout){.repo = repo});
    } else if (config) {
        guard_config(draft, path_join(arena, place.real, config), place.real, NULL);
    }
}

static struct checkout *find_checkout(const struct checkouts *checkouts, const char *path)
{
    struct checkout *innermost = NULL;
    EACH (checkout, checkouts)
        if (path_within(path, checkout->repo.top) &&
            (!innermost || path_within(checkout->repo.top, innermost->repo.top)))
            innermost = checkout;
    return innermost;
}

/* A workspace may be a part of a larger checkout. */
static void add_enclosing(struct draft *draft, struct checkouts *checkouts)
{
    const char *workspace = draft->settings->workspace;
    struct gitrepo repo;
    if (!find_checkout(checkouts, workspace) && gitrepo_find(draft->arena, workspace, &repo) &&
        !text_equal(repo.top, workspace) && may_follow(draft, &repo))
        PUSH(draft->arena, checkouts, (struct checkout){.repo = repo});
}

bool *vcs_find_tracked(struct draft *draft, struct checkouts *checkouts,
                       const struct strings *paths)
{
    bool *tracked = arena_alloc(draft->arena, paths->count * sizeof *tracked);
    if (paths->count)
        add_enclosing(draft, checkouts);
    for (size_t i = 0; i < paths->count; i++) {
        struct checkout *checkout = find_checkout(checkouts, paths->items[i]);
        if (checkout)
            PUSH(draft->arena, &checkout->queries,
                 (struct gitrepo_query){path_below(paths->items[i], checkout->repo.top),
                                        &tracked[i]});
    }
    EACH (checkout, checkouts) {
        gitrepo_answer(draft->arena, &checkout->repo, checkout->queries.items,
                       checkout->queries.count);
        checkout->queries.count = 0;
    }
    return tracked;
}

bool vcs_tracks(struct draft *draft, struct checkouts *checkouts, const char *path)
{
    return *vcs_find_tracked(draft, checkouts, &(struct strings){&path, 1, 1});
}
