/* What a grant of a parent folder does not reveal. */
#include "base/path.h"
#include "base/stalled.h"
#include "formats/table.h"
#include "policy/plan/guard.h"
#include "policy/plan/pattern.h"

#include <string.h>

static void hide(struct draft *draft, const char *path, const char *reason)
{
    struct guard guard = {reason, "--read-path", GUARD_STAND_IN, true};
    struct place place;
    if (!place_find(draft, path, &place)) {
        if (errno == EACCES)
            strings_add(draft->arena, &draft->unreachable, path);
    } else if (!strings_contain(&draft->notes->granted, place.real) &&
               !text_equal(place.real, draft->workspace->files)) {
        guard_hide(draft, &place, &guard);
    }
}

/* Hidden even before it exists, or a command could make it and fill it. */
static void hide_own(struct draft *draft, const char *path, const char *reason)
{
    struct guard guard = {reason, NULL, GUARD_STAND_IN, true};
    struct place place;
    if (!guard_is_visible(draft, path))
        return;
    if (!place_find_on_host(draft->arena, path, &place)) {
        place = (struct place){.real = path, .status.st_mode = S_IFDIR};
        strings_add(draft->arena, &draft->notes->needed, path);
    }
    guard_hide(draft, &place, &guard);
}

static void hide_settings(struct draft *draft)
{
    static const char reason[] = "the settings of qodersbx";
    const char *path = draft->settings->config_folder;
    if (!path)
        return;
    if (mounts_can_write(draft->arena, draft->plan, path) &&
        !path_within(path, draft->workspace->identity) && access(path, F_OK) < 0)
        hide_own(draft, path, reason);
    else
        hide(draft, path, reason);
}

/* A grant of a parent folder would show it beside the copy. */
static void hide_original(struct draft *draft)
{
    static const struct guard guard = {
        .reason = "the workspace is a copy of it", .stand_in = "", .pins = true};
    struct place place;
    if (workspace_is_copy(draft->workspace) &&
        place_find_on_host(draft->arena, draft->workspace->identity, &place))
        guard_hide(draft, &place, &guard);
}

static void hide_sockets(struct draft *draft, const char *path)
{
    static const char reason[] = "a socket of the host";
    struct arena *arena = draft->arena;
    if (!strchr(path_name(path), '*')) {
        hide(draft, path, reason);
        return;
    }
    struct patterns patterns = {0};
    PUSH(arena, &patterns, (struct pattern){path, NULL});
    struct pattern_matches matches = pattern_find(draft, &patterns);
    EACH (match, &matches)
        hide(draft, match->path, reason);
}

void private_guard(struct draft *draft)
{
    struct arena *arena = draft->arena;
    hide_own(draft, draft->notes->state, "the state of qodersbx");
    hide_own(draft, draft->notes->sockets, "the sockets of qodersbx");
    hide_settings(draft);
    hide_original(draft);
    struct table table = table_read(arena, "config/private-paths.txt");
    const char *folder = NULL;
    bool folder_is_visible = false;
    EACH (row, &table) {
        bool is_address = text_equal(row->word[0], "address");
        const char *value = is_address ? text_from_environment(row->word[1]) : NULL;
        const char *path = value        ? environment_socket_path(arena, value)
                           : is_address ? NULL
                                        : table_path(arena, draft->settings->home, row->word[1]);
        if (!path)
            continue;
        /* A credential may be a link into a visible folder, as with a repository of dotfiles. */
        if (text_equal(row->word[0], "credential")) {
            if (!stalled_on_way(path) && (access(path, F_OK) == 0 || errno == EACCES))
                hide(draft, path, "a credential of the user");
            continue;
        }
        const char *parent = path_parent(arena, path);
        if (!text_equal(parent, folder)) {
            folder = parent;
            folder_is_visible = guard_is_visible(
                draft, *row->word[1] == '/' ? parent : path_resolve(arena, parent));
        }
        if (folder_is_visible)
            hide_sockets(draft, path);
    }
    startup_guard(draft);
    EACH (path, &draft->unreachable)
        guard_hide_closed(draft, *path);
}
