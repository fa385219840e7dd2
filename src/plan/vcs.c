#include "plan/vcs.h"

#include "plan/gitconfig.h"
#include "plan/gitindex.h"
#include "plan/guard.h"
#include "plan/listing.h"
#include "plan/names.h"
#include "util/file.h"
#include "util/path.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

enum {
    MAX_CONFIG = 4 * 1024 * 1024,
    MAX_INDEX = 512 * 1024 * 1024,
    MAX_INCLUDES = 16,
    MAX_MODULE_DEPTH = 16,
};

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

/* The path on a file's one line, after the prefix; relative ones start at the file's folder. */
static const char *read_pointer(struct arena *arena, const char *file, const char *prefix)
{
    const char *text = file_read_no_links(arena, file, PATH_MAX, NULL);
    text = text ? text_after(text, prefix) : NULL;
    if (!text)
        return NULL;
    text = arena_copy_bytes(arena, text, strcspn(text, "\r\n"));
    return path_join(arena, path_parent(arena, file), text);
}

static bool leads_to(struct arena *arena, const char *path, const char *real)
{
    return path && text_equal(path_real(arena, path), real);
}

static const char *config_value(struct arena *arena, const char *git_folder, const char *name)
{
    const char *text =
        file_read_no_links(arena, path_join(arena, git_folder, "config"), MAX_CONFIG, NULL);
    struct gitconfig config = gitconfig_parse(arena, text ? text : "");
    return gitconfig_get(&config, name);
}

/* The folder with the repository's data, if `folder` says that the .git file is its checkout's. */
static const char *points_back(struct draft *draft, const char *folder, const char *file)
{
    struct arena *arena = draft->arena;
    const char *common = folder;
    if (text_equal(path_name(path_parent(arena, folder)), "worktrees") &&
        holds(arena, folder, "gitdir")) {
        /* Not from its commondir file: a command that can write the folder could forge that. */
        common = path_parent(arena, path_parent(arena, folder));
        if (!leads_to(arena, read_pointer(arena, path_join(arena, folder, "gitdir"), ""), file) ||
            (path_within_any(folder, &draft->changeable) &&
             !path_within_any(common, &draft->changeable)))
            return NULL;
    } else {
        const char *top = config_value(arena, folder, "core.worktree");
        if (!top || !leads_to(arena, path_join(arena, folder, top), path_parent(arena, file)))
            return NULL;
    }
    bool is_repository = holds(arena, common, "HEAD") && holds(arena, common, "objects");
    return is_repository && !mounts_is_state(draft, common) && !mounts_is_reserved(common) ? common
                                                                                           : NULL;
}

/* A bare repository may have its other checkouts inside it. */
static void hide_other_checkouts(struct draft *draft, const char *common)
{
    static const struct guard other = {
        .reason = "another checkout", .remedy = "--read-path", .stand_in = "", .pins = true};
    struct arena *arena = draft->arena;
    struct strings worktrees = listing_paths(arena, path_join(arena, common, "worktrees"), DT_DIR);
    EACH (worktree, &worktrees) {
        const char *file = read_pointer(arena, path_join(arena, *worktree, "gitdir"), "");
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

static bool follow_git_file(struct draft *draft, const char *file, struct checkout *checkout)
{
    struct arena *arena = draft->arena;
    const char *pointer = read_pointer(arena, file, "gitdir: ");
    struct place folder;
    struct place common;
    if (!pointer || !place_find(arena, pointer, &folder))
        return false;
    checkout->git_folder = folder.real;
    checkout->common = points_back(draft, folder.real, file);
    if (!checkout->common || !place_find(arena, checkout->common, &common)) {
        if (text_equal(checkout->top, draft->settings->workspace) &&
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
    struct checkout checkout = {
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
        if (!is_git || !follow_git_file(draft, place.real, &checkout))
            return;
    }
    const char *config = names_find("", path_name(path)).detail;
    if (is_git) {
        guard_git_folder(draft, checkout.common, checkout.top);
        guard_modules(draft, path_join(arena, checkout.common, "modules"), false, 0);
        PUSH(arena, checkouts, checkout);
    } else if (config) {
        guard_config(draft, path_join(arena, place.real, config), place.real, NULL);
    }
}

/* A workspace may be a part of a larger checkout. */
static void add_enclosing(struct draft *draft, struct checkouts *checkouts)
{
    for (const char *top = draft->settings->workspace; top[1];) {
        top = path_parent(draft->arena, top);
        const char *folder = path_join(draft->arena, top, ".git");
        struct stat status;
        if (lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid()) {
            PUSH(draft->arena, checkouts,
                 (struct checkout){.top = top, .git_folder = folder, .common = folder});
            return;
        }
    }
}

static struct checkout *find_checkout(const struct checkouts *checkouts, const char *path)
{
    struct checkout *innermost = NULL;
    EACH (checkout, checkouts)
        if (path_within(path, checkout->top) &&
            (!innermost || path_within(checkout->top, innermost->top)))
            innermost = checkout;
    return innermost;
}

bool vcs_tracks(struct draft *draft, struct checkouts *checkouts, const char *path)
{
    struct arena *arena = draft->arena;
    if (!find_checkout(checkouts, path))
        add_enclosing(draft, checkouts);
    struct checkout *checkout = find_checkout(checkouts, path);
    if (checkout && !checkout->is_read) {
        const char *format = config_value(arena, checkout->common, "extensions.objectformat");
        checkout->hash_size =
            text_equal(format, "sha256") ? GITINDEX_SHA256_SIZE : GITINDEX_SHA1_SIZE;
        checkout->index = file_read_no_links(arena, path_join(arena, checkout->git_folder, "index"),
                                             MAX_INDEX, &checkout->index_length);
        checkout->is_read = true;
    }
    return checkout && checkout->index &&
           gitindex_tracks(checkout->index, checkout->index_length, checkout->hash_size,
                           path_below(path, checkout->top));
}
