/* The programs on PATH that lie outside the system's folders. */
#include "base/dirents.h"
#include "base/past_workspace.h"
#include "base/path.h"
#include "formats/table.h"
#include "policy/managed/bounds.h"
#include "policy/plan/guard.h"
#include "policy/plan/names.h"

#include <stdlib.h>
#include <string.h>

struct toolchain_search {
    struct draft *draft;
    struct table table;
    VECTOR(struct place) entries; /* of PATH */
    bool leaves_system;           /* one of them lies outside the system's folders */
    struct strings tops;          /* folders that may hold a toolchain's configuration */
    bool has_named_link;
};

static const char reason[] = "a toolchain on PATH";

/* Being on PATH does not make the home folder or /tmp a toolchain. */
static bool may_show(const struct draft *draft, const char *path)
{
    const struct mount *mount = mounts_holder(draft, path);
    return !path_within(draft->settings->home, path) && !mounts_is_reserved(path) &&
           !mounts_is_state(draft, path) && !path_within(draft->notes->state, path) &&
           !(mount && mount->kind != MOUNT_BIND && text_equal(mount->path, path));
}

static bool find(struct toolchain_search *search, const char *path, struct place *place)
{
    struct draft *draft = search->draft;
    if (!path || !place_find(draft, path, place) || !may_show(draft, place->real))
        return false;
    if (mounts_is_shown(draft, place->real))
        return true;
    if (place_changeable_link(draft, place) ||
        !bounds_lets_in(draft->arena, draft->settings, place->real))
        return false;
    const char *link = place_untrusted_link(draft, place);
    if (link && !search->has_named_link)
        DRAFT_WARN(draft,
                   "%s is not shown: another workspace's sandbox can change the link %s; if you "
                   "mean %s, name it with --read-path",
                   place->named, link, place->real);
    search->has_named_link |= link != NULL;
    return !link;
}

/* Its own workspace hides these, so its being on PATH must not show them. */
static void hide_secrets_in(struct draft *draft, const char *folder)
{
    static const struct guard guard = {.reason = "a secret file of another workspace",
                                       .remedy = "--read-path",
                                       .stand_in = GUARD_STAND_IN};
    struct strings files = dirents_paths(draft->arena, folder, DT_REG);
    EACH (file, &files) {
        struct place place;
        if (names_find_path(draft->arena, *file).kind == NAME_SECRET &&
            !strings_contain(&draft->notes->granted, *file) && place_find(draft, *file, &place))
            guard_hide(draft, &place, &guard);
    }
}

static void show(struct toolchain_search *search, const struct place *place)
{
    struct draft *draft = search->draft;
    bool is_new = !mounts_is_shown(draft, place->real);
    mounts_show_if_absent(draft, place, reason);
    if (is_new && S_ISDIR(place->status.st_mode) &&
        past_workspace_around(draft->arena, place->real))
        hide_secrets_in(draft, place->real);
}

/* A project is no installation, and a command could have put the marker there. */
static bool is_project(struct draft *draft, const char *top)
{
    if (!text_equal(past_workspace_around(draft->arena, top), top))
        return false;
    DRAFT_WARN(draft,
               "%s has been a workspace, so only its folder on PATH is shown; --read-path shows "
               "the rest",
               top);
    return true;
}

/* The installation that a folder of programs belongs to, if its parent looks like one. */
static bool show_installation(struct toolchain_search *search, const char *programs)
{
    struct draft *draft = search->draft;
    const char *top = path_parent(draft->arena, programs);
    struct place place;
    if (!text_ends_with(programs, "bin") || workspace_lies_in(draft->workspace, top) ||
        text_equal(path_below(top, draft->settings->home), ".local"))
        return false;
    EACH (row, &search->table) {
        if (text_equal(row->word[0], "marker") &&
            place_find(draft, path_join(draft->arena, top, row->word[1]), &place) &&
            find(search, top, &place)) {
            if (is_project(draft, place.real))
                return false;
            show(search, &place);
            strings_add_once(draft->arena, &search->tops, top);
            return true;
        }
    }
    return false;
}

static void follow_links(struct toolchain_search *search, const char *folder)
{
    struct draft *draft = search->draft;
    struct strings links = dirents_paths(draft->arena, folder, DT_LNK);
    EACH (link, &links) {
        struct place program;
        if (!find(search, *link, &program) || !S_ISREG(program.status.st_mode) ||
            !(program.status.st_mode & S_IXUSR))
            continue;
        if (!mounts_is_shown(draft, program.real))
            show_installation(search, path_parent(draft->arena, program.real));
        show(search, &program);
    }
}

static bool is_on_path(const struct toolchain_search *search, const char *folder)
{
    const char *in_home = path_below(folder, search->draft->settings->home);
    const char *home = text_from_environment("HOME");
    EACH (entry, &search->entries) {
        const char *named = home ? path_below(entry->named, home) : NULL;
        if (path_within(entry->real, folder) || path_within(entry->named, folder) ||
            (in_home && named && path_within(named, in_home)))
            return true;
    }
    return false;
}

/* Python finds the host's packages through a file among the private ones, where pip installs. */
static void add_python_packages(struct draft *draft, const char *libraries)
{
    struct arena *arena = draft->arena;
    struct strings folders = dirents_paths(arena, libraries, DT_DIR);
    EACH (folder, &folders) {
        if (!text_starts_with(path_name(*folder), "python") || strpbrk(*folder, "'\\\n"))
            continue;
        const char *text =
            arena_format(arena, "import site; site.addsitedir('%s/site-packages')\n", *folder);
        home_put_file(draft,
                      arena_format(arena, ".local/lib/%s/site-packages/qodersbx-host.pth",
                                   path_name(*folder)),
                      text, strlen(text));
    }
}

static void apply(struct toolchain_search *search, const struct row *row, const struct place *place)
{
    struct draft *draft = search->draft;
    const char *action = row->word[0];
    if (text_equal(action, "hide")) {
        guard_hide(draft, place, &(struct guard){"a package cache", row->word[2], "", false});
        return;
    }
    show(search, place);
    if (text_equal(action, "python"))
        add_python_packages(draft, place->real);
    if (row->word[2] || text_equal(action, "link") || text_equal(action, "config"))
        home_link(draft, place->named, place->real, false);
    if (text_equal(action, "config"))
        strings_add(draft->arena, &draft->configs, place->real);
    if (text_equal(action, "on") && row->word[2])
        strings_add_once(draft->arena, &search->tops, place->real);
}

static void add_known(struct toolchain_search *search)
{
    struct draft *draft = search->draft;
    const char *top = NULL; /* of the toolchain that the rows belong to, if it is in use */
    EACH (row, &search->table) {
        const char *action = row->word[0];
        bool starts = text_equal(action, "on") || text_equal(action, "with");
        if ((!starts && !top) || text_equal(action, "marker") || text_equal(action, "scrub"))
            continue;
        if (text_equal(action, "follow")) {
            follow_links(search, top);
            continue;
        }
        if (text_equal(action, "on") && !search->leaves_system) {
            top = NULL;
            continue;
        }
        const char *path = table_path(draft->arena, draft->settings->home, row->word[1]);
        struct place place;
        bool found =
            (!text_equal(action, "on") || is_on_path(search, path)) && find(search, path, &place);
        if (starts)
            top = found ? place.real : NULL;
        if (found)
            apply(search, row, &place);
        if (row->word[2] && found && !text_equal(action, "hide"))
            strings_add(draft->arena, &draft->toolchain_variables,
                        arena_format(draft->arena, "%s=%s", row->word[2], path));
    }
}

static void find_entries(struct toolchain_search *search)
{
    struct draft *draft = search->draft;
    const char *value = getenv("PATH");
    struct strings folders = text_split(draft->arena, value ? value : "", ":");
    EACH (folder, &folders) {
        /* Windows programs, which WSL puts on PATH, cannot run inside. */
        bool is_windows = getenv("WSL_DISTRO_NAME") && text_starts_with(*folder, "/mnt/");
        struct place place;
        if (**folder != '/' || is_windows || !find(search, *folder, &place) ||
            !S_ISDIR(place.status.st_mode))
            continue;
        PUSH(draft->arena, &search->entries, place);
        search->leaves_system |= !system_shows(draft, place.real);
    }
}

void toolchains_add(struct draft *draft)
{
    struct toolchain_search search = {.draft = draft,
                                      .table = table_read(draft->arena, "config/toolchains.txt")};
    find_entries(&search);
    add_known(&search);
    EACH (entry, &search.entries) {
        const struct mount *mount = mounts_holder(draft, entry->real);
        /* Or PATH would grant any folder past the managed policy. */
        if (!mounts_shows_host(mount) && !text_ends_with(entry->real, "bin") &&
            !bounds_may_grant(draft->arena, draft->settings, entry->real))
            continue;
        if (!mounts_shows_host(mount))
            show_installation(&search, entry->real);
        else if (mount->reason == reason && !text_equal(mount->path, entry->real))
            strings_add_once(draft->arena, &search.tops, path_parent(draft->arena, entry->real));
        show(&search, entry);
    }
    EACH (top, &search.tops)
        EACH (row, &search.table)
            if (text_equal(row->word[0], "scrub"))
                strings_add(draft->arena, &draft->configs,
                            path_join(draft->arena, *top, row->word[1]));
}
