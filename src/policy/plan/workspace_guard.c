/* What is held back in the workspace: version control, files that run code, and secrets. */
#include "base/file.h"
#include "base/path.h"
#include "policy/plan/guard.h"
#include "policy/plan/held_back.h"
#include "policy/plan/names.h"
#include "policy/plan/scan.h"
#include "policy/plan/vcs.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_SNIFFED = 32 * 1024 };

struct sweep {
    struct draft *draft;
    struct checkouts checkouts;
    struct strings unhidden;
    struct strings recalled;       /* secrets that earlier runs hid; sorted */
    VECTOR(struct place) suspects; /* secrets, unless git tracks them */
    struct strings held;           /* what later runs must recall */
};

static bool holds_one_of(struct arena *arena, const char *path, const char *texts)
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

static bool is_vendored(struct draft *draft, const char *path)
{
    struct strings steps =
        text_split(draft->arena, path_below(path, draft->settings->workspace.files), "/");
    EACH (step, &steps)
        if (names_find("", *step).kind == NAME_VENDORED)
            return true;
    return false;
}

static bool is_unhidden(const struct sweep *sweep, const struct place *place)
{
    return path_within_any(place->real, &sweep->unhidden);
}

static void hide_secret(struct sweep *sweep, const struct place *place)
{
    static const struct guard guard = {
        .reason = "a secret file",
        .remedy = "--unhide",
        .stand_in = "# Hidden by qodersbx as a secret. To show it, name it with --unhide.\n"};
    if (!is_unhidden(sweep, place))
        guard_hide(sweep->draft, place, &guard);
}

/* A link with a secret's name stands for its target, where the user shares that. */
static bool stands_for_secret(struct draft *draft, const struct place *place)
{
    if (names_find_path(draft->arena, place->real).kind == NAME_TEMPLATE ||
        strings_contain(&draft->notes->granted, place->real))
        return false;
    return path_within(place->real, draft->settings->workspace.files) ||
           path_within_any(place->real, &draft->notes->granted);
}

/* Adds it to the suspects, unless it is no secret whatever git says. */
static void examine_secret(struct sweep *sweep, const char *path, const char *texts)
{
    struct draft *draft = sweep->draft;
    struct place place;
    if (draft->overflows || is_vendored(draft, path) || !place_find(draft->arena, path, &place) ||
        !S_ISREG(place.status.st_mode) || (place.links.count && !stands_for_secret(draft, &place)))
        return;
    if (is_unhidden(sweep, &place) || strings_search(&sweep->recalled, place.real) ||
        (texts && !holds_one_of(draft->arena, place.real, texts)))
        return;
    if (path_within(place.real, draft->settings->workspace.files))
        PUSH(draft->arena, &sweep->suspects, place);
    else
        hide_secret(sweep, &place);
}

/* All at once, since each question costs a pass over git's index. */
static void hide_untracked(struct sweep *sweep)
{
    struct draft *draft = sweep->draft;
    struct strings paths = {0};
    EACH (place, &sweep->suspects)
        strings_add(draft->arena, &paths, place->real);
    const bool *tracked = vcs_find_tracked(draft, &sweep->checkouts, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        if (!tracked[i] || draft->settings->vcs == VCS_HIDDEN)
            hide_secret(sweep, &sweep->suspects.items[i]);
        if (!tracked[i])
            strings_add(draft->arena, &sweep->held, paths.items[i]);
    }
}

static void protect(struct draft *draft, const char *path)
{
    static const struct guard guard = {.reason = "it makes the host run code",
                                       .remedy = "--allow-path"};
    struct place place;
    if (place_find(draft->arena, path, &place) &&
        !path_within(draft->settings->workspace.files, place.real))
        guard_protect(draft, &place, &guard);
}

static void guard_vcs(struct sweep *sweep, const char *path)
{
    struct draft *draft = sweep->draft;
    vcs_guard(draft, path, &sweep->checkouts);
    if (!text_equal(path_parent(draft->arena, path), draft->settings->workspace.files))
        strings_add(draft->arena, &sweep->held, path);
}

static void guard_recalled(struct sweep *sweep, const char *path, const struct strings *found)
{
    struct arena *arena = sweep->draft->arena;
    struct place place;
    if (!place_find(arena, path, &place) || place.links.count)
        return;
    if (names_find_path(arena, path).kind == NAME_VCS) {
        if (!strings_search(found, path))
            guard_vcs(sweep, path);
    } else if (S_ISREG(place.status.st_mode)) {
        hide_secret(sweep, &place);
        strings_add(arena, &sweep->held, path);
        strings_add(arena, &sweep->recalled, path);
    }
}

static void find_unhidden(struct sweep *sweep)
{
    struct arena *arena = sweep->draft->arena;
    EACH (path, &sweep->draft->settings->unhide_paths) {
        struct place place;
        if (!place_find(arena, path->value, &place))
            continue;
        /* A command could have turned a link towards another secret, or the whole workspace. */
        if (!place_link_within(&place, &sweep->draft->changeable) ||
            (S_ISREG(place.status.st_mode) &&
             names_find_path(arena, place.real).kind != NAME_SECRET))
            strings_add(arena, &sweep->unhidden, place.real);
        else
            DRAFT_WARN(sweep->draft,
                       "%s (%s) is a link that a sandbox can change; if you mean %s, name that",
                       place.named, path->origin ? path->origin : "settings", place.real);
    }
}

static void hide_closed(struct draft *draft, const char *path)
{
    const char *below = path_below(path, draft->settings->workspace.files);
    guard_hide_closed(draft, path);
    if (strlen(below) >= SURVEY_MAX_PATH)
        DRAFT_WARN(draft,
                   "the folders under %.60s... nest too deeply to be searched for secrets, and are "
                   "hidden past %d bytes of path; remove or move them on the host",
                   below, SURVEY_MAX_PATH);
}

bool workspace_guard(struct draft *draft)
{
    struct arena *arena = draft->arena;
    struct sweep sweep = {.draft = draft};
    struct held_back recall;
    draft->notes->scan = scan_for_plan(draft);
    const struct survey *survey = &draft->notes->scan->survey;
    struct strings found = {0};
    EACH (path, &survey->found)
        strings_add(arena, &found, *path);
    strings_sort(&found);
    if (strings_contain(&survey->closed, draft->settings->workspace.files))
        return error_set(draft->error, "cannot read the workspace %s; check its permissions",
                         draft->settings->workspace.files);
    if (!held_back_load(draft, &recall))
        return false;
    find_unhidden(&sweep);
    EACH (path, &survey->closed)
        hide_closed(draft, *path);

    /* Version control first, since it says which files are no secret. */
    vcs_start(draft, &sweep.checkouts);
    EACH (path, &found) {
        enum name_kind kind = names_find_path(arena, *path).kind;
        if (kind == NAME_VCS)
            guard_vcs(&sweep, *path);
        else if (kind == NAME_PROTECTED)
            protect(draft, *path);
    }
    EACH (path, &recall.paths)
        guard_recalled(&sweep, *path, &found);
    EACH (path, &found) {
        struct name_rule rule = names_find_path(arena, *path);
        if (rule.kind == NAME_SECRET)
            examine_secret(&sweep, *path, rule.detail);
    }
    hide_untracked(&sweep);
    held_back_store(draft, &recall, &sweep.held);
    return true;
}
