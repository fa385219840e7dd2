#include "policy/plan/vcs.h"

#include "base/dirents.h"
#include "base/path.h"
#include "policy/plan/git_links.h"
#include "policy/plan/gitguard.h"
#include "policy/plan/guard.h"
#include "policy/plan/names.h"
#include "policy/settings/workspace.h"

#include <string.h>

enum { MAX_MODULE_DEPTH = 16 };

static const struct guard read_only = {.reason = "version control", .remedy = "--vcs writable"};
static const struct guard git_file = {.reason = "version control runs what it names on the host",
                                      .remedy = "--allow-path"};
static const struct guard hidden = {.reason = "version control, which is set to be hidden",
                                    .remedy = "--vcs read-only",
                                    .stand_in = "# Hidden by qodersbx: --vcs hidden.\n"};

static void guard_worktree(struct draft *draft, const char *folder, const char *common)
{
    struct arena *arena = draft->arena;
    strings_add(arena, &draft->notes->worktrees, folder);
    gitguard_protect(draft, path_join(arena, folder, "commondir"));
    gitguard_protect(draft, path_join(arena, folder, "gitdir"));
    gitguard_config(draft, path_join(arena, folder, "config.worktree"), common,
                    &(struct gitconfig){0});
}

static bool hide_if_locked(struct draft *draft, const char *path, const struct stat *status)
{
    if (dirents_is_locked(status))
        guard_hide_closed(draft, path);
    return dirents_is_locked(status);
}

static struct strings open_subfolders(struct draft *draft, const char *folder)
{
    struct stat status;
    if (lstat(folder, &status) < 0 || hide_if_locked(draft, folder, &status))
        return (struct strings){0};
    struct strings all = dirents_paths(draft->arena, folder, DT_DIR);
    struct strings open = {0};
    EACH (child, &all)
        if (lstat(*child, &status) == 0 && !hide_if_locked(draft, *child, &status))
            strings_add(draft->arena, &open, *child);
    return open;
}

/* Adds its configuration's entries to `config`. */
static void guard_git_folder(struct draft *draft, const char *folder, struct gitconfig *config)
{
    struct arena *arena = draft->arena;
    gitguard_config(draft, path_join(arena, folder, "config"), folder, config);
    gitguard_config(draft, path_join(arena, folder, "config.worktree"), folder, config);
    if (strings_contain(&draft->notes->repositories, folder))
        return;
    strings_add(arena, &draft->notes->repositories, folder);
    gitguard_hooks(draft, path_join(arena, folder, "hooks"));
    if (gitguard_applies(arena, draft->plan, folder)) {
        /* Only a worktree's folder has one, so even one that a killed run left is set aside. */
        PUSH(arena, &draft->notes->redirects,
             (struct git_redirect){path_join(arena, folder, "commondir"), NULL});
        strings_add(arena, &draft->notes->git_folders, folder);
        guard_pin(draft, folder);
        git_links_note(draft, folder);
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
        bool has_config = path_has_entry(draft->arena, child, "config");
        bool is_bulky =
            text_equal(name, "objects") || text_equal(name, "refs") || text_equal(name, "logs");
        if (has_config)
            guard_git_folder(draft, child, &(struct gitconfig){0});
        if (!is_repository || !is_bulky)
            guard_modules(draft, child, has_config, depth + 1);
    }
}

static bool may_follow(struct draft *draft, const struct gitrepo *repo)
{
    if (mounts_is_state(draft, repo->common) || mounts_is_reserved(repo->common))
        return false;
    /* To follow shows nothing more then, and the host's git obeys it either way. */
    if (guard_is_visible(draft, repo->common) && !workspace_lies_in(draft->workspace, repo->common))
        return true;
    /* A command that can write a worktree's folder can make that point back. */
    return gitrepo_points_back(draft->arena, repo) &&
           (!path_within_any(repo->git_folder, &draft->changeable) ||
            path_within_any(repo->common, &draft->changeable));
}

/* A separate git folder is known by the workspace's files, which commands are about to change. */
static void remember_git_folder(struct draft *draft, const struct gitrepo *repo)
{
    struct gitrepo_note note;
    if (text_equal(repo->top, draft->workspace->identity) &&
        gitrepo_note_due(draft->arena, repo, &note))
        PUSH(draft->arena, &draft->notes->records,
             (struct record){note.path, note.text, strlen(note.text), false});
}

/* A bare repository may have its other checkouts inside it. */
static void hide_other_checkouts(struct draft *draft, const char *common)
{
    static const struct guard other = {
        .reason = "another checkout", .remedy = "--read-path", .stand_in = "", .pins = true};
    struct arena *arena = draft->arena;
    struct strings worktrees = dirents_paths(arena, path_join(arena, common, "worktrees"), DT_DIR);
    EACH (worktree, &worktrees) {
        const char *file = gitrepo_read_pointer(arena, path_join(arena, *worktree, "gitdir"), "");
        struct place top;
        if (file && place_find(draft, path_parent(arena, file), &top) &&
            path_within(top.real, common) && !workspace_lies_in(draft->workspace, top.real) &&
            !workspace_relative(draft->workspace, top.real) &&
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
    else if (!strings_contain(&draft->notes->writable, place->real))
        guard_pin(draft, place->real);
}

static void show_common(struct draft *draft, const struct place *named, const struct place *common)
{
    /* With the links on the way that the .git file takes, unless a sandbox can change them. */
    struct place shown = *common;
    const char *rest = path_below(named->real, common->real);
    if (!place_changeable_link(draft, named) && text_ends_with(named->named, rest)) {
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
    if (!pointer || !place_find(draft, pointer, &folder))
        return false;
    if (!gitrepo_open(arena, path_parent(arena, file), repo) ||
        !text_equal(repo->git_folder, folder.real) || !may_follow(draft, repo) ||
        !place_find(draft, repo->common, &common) || common.links.count) {
        if (text_equal(path_parent(arena, file), draft->workspace->files) &&
            !guard_is_visible(draft, folder.real))
            DRAFT_WARN(draft,
                       "%s is not followed, since %s does not point back; if that is this "
                       "project's repository, run `%s` on the host",
                       file, folder.real,
                       path_has_entry(arena, folder.real, "gitdir")
                           ? "git worktree repair"
                           : arena_format(arena, "git config core.worktree %s",
                                          text_quote(arena, draft->workspace->files)));
        return false;
    }
    if (draft->settings->vcs != VCS_HIDDEN && !guard_is_visible(draft, common.real) &&
        !path_within_any(common.real, &draft->changeable))
        show_common(draft, &folder, &common);
    guard_folder(draft, &common);
    remember_git_folder(draft, repo);
    return true;
}

static void add_checkout(struct draft *draft, const struct gitrepo *repo,
                         const struct gitconfig *config, struct checkouts *checkouts)
{
    gitguard_programs(draft, &checkouts->user_config, repo->top);
    gitguard_programs(draft, config, repo->top);
    PUSH(draft->arena, checkouts, (struct checkout){.repo = *repo});
}

static void guard_checkout(struct draft *draft, const struct gitrepo *repo,
                           struct checkouts *checkouts)
{
    struct arena *arena = draft->arena;
    struct gitconfig config = {0};
    guard_git_folder(draft, repo->common, &config);
    if (!text_equal(repo->git_folder, repo->common))
        gitguard_config(draft, path_join(arena, repo->git_folder, "config.worktree"), repo->common,
                        &config);
    guard_modules(draft, path_join(arena, repo->common, "modules"), false, 0);
    add_checkout(draft, repo, &config, checkouts);
}

/* A package with settings of its own is taken for the workspace, which may surprise, once. */
static void note_checkout_outside(struct draft *draft, const char *top)
{
    struct arena *arena = draft->arena;
    const struct settings *settings = draft->settings;
    if (path_within(settings->home, top) || guard_is_visible(draft, top))
        return;
    draft->notes->checkout_outside = top;
    const char *told = path_join(arena, draft->notes->workspace_state, "told-of-checkout");
    if (settings->workspace_named ||
        !path_has_entry(arena, draft->workspace->files, workspace_project_name()) ||
        access(told, F_OK) == 0)
        return;
    DRAFT_WARN(draft,
               "the workspace is only %s, which has a %s of its own; --workspace %s takes in the "
               "rest of the repository, and .git",
               path_below(draft->workspace->files, top), workspace_project_name(),
               text_quote(arena, top));
    PUSH(arena, &draft->notes->records, (struct record){told, "", 0, true});
}

void vcs_start(struct draft *draft, struct checkouts *checkouts)
{
    struct arena *arena = draft->arena;
    const char *workspace = draft->workspace->files;
    gitguard_user_config(draft, &checkouts->user_config);
    /* A workspace may be a part of a larger checkout. */
    struct gitrepo repo;
    if (path_has_entry(arena, workspace, ".git") || !gitrepo_find(arena, workspace, &repo) ||
        !may_follow(draft, &repo))
        return;
    struct gitconfig config = {0};
    if (!path_within_any(repo.common, &draft->notes->writable)) {
        gitguard_config(draft, path_join(arena, repo.common, "config"), NULL, &config);
        gitguard_config(draft, path_join(arena, repo.git_folder, "config.worktree"), NULL, &config);
        gitguard_hooks(draft, path_join(arena, repo.common, "hooks"));
    }
    add_checkout(draft, &repo, &config, checkouts);
    note_checkout_outside(draft, repo.top);
}

void vcs_guard(struct draft *draft, const char *path, struct checkouts *checkouts)
{
    struct arena *arena = draft->arena;
    struct place place;
    /* Only in what the user shares: a link must not have us show a folder of the system. */
    if (!place_find(draft, path, &place) || !mounts_is_shared(draft, place.real) ||
        workspace_lies_in(draft->workspace, place.real))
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
            guard_protect(draft, &place, &git_file);
        if (!is_git || !follow_git_file(draft, place.real, &repo))
            return;
    }
    const char *config = names_find("", path_name(path)).detail;
    if (is_git)
        guard_checkout(draft, &repo, checkouts);
    else if (config)
        gitguard_config(draft, path_join(arena, place.real, config), place.real,
                        &(struct gitconfig){0});
}

void vcs_add_unguarded(struct draft *draft, const char *path, struct checkouts *checkouts)
{
    struct gitrepo repo = {path_parent(draft->arena, path), path, path};
    add_checkout(draft, &repo, &(struct gitconfig){0}, checkouts);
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

bool *vcs_find_tracked(struct draft *draft, struct checkouts *checkouts,
                       const struct strings *paths)
{
    bool *tracked = arena_alloc(draft->arena, paths->count * sizeof *tracked);
    for (size_t i = 0; i < paths->count; i++) {
        struct checkout *checkout = find_checkout(checkouts, paths->items[i]);
        if (checkout)
            PUSH(draft->arena, &checkout->queries,
                 (struct gittracked_query){path_below(paths->items[i], checkout->repo.top),
                                           &tracked[i]});
    }
    EACH (checkout, checkouts) {
        gittracked_answer(draft->arena, &checkout->repo, draft->notes->workspace_state,
                          checkout->queries.items, checkout->queries.count);
        checkout->queries.count = 0;
    }
    return tracked;
}
