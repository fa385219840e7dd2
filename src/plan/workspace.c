/* What is held back in the workspace: version control, files that run code, and secrets. */
#include "plan/guard.h"
#include "plan/names.h"
#include "plan/recall.h"
#include "plan/sighting.h"
#include "plan/vcs.h"
#include "util/embedded.h"
#include "util/file.h"
#include "util/path.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_SNIFFED = 32 * 1024 };

struct sweep {
    struct draft *draft;
    struct checkouts checkouts;
    struct strings unhidden;
    struct strings held; /* what later runs must recall */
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
        text_split(draft->arena, path_below(path, draft->settings->workspace), "/");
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
    return path_within(place->real, draft->settings->workspace) ||
           path_within_any(place->real, &draft->notes->granted);
}

static void judge_secret(struct sweep *sweep, const char *path, const char *texts)
{
    struct draft *draft = sweep->draft;
    struct place place;
    if (draft->overflows || is_vendored(draft, path) || !place_find(draft->arena, path, &place) ||
        !S_ISREG(place.status.st_mode) || (place.links.count && !stands_for_secret(draft, &place)))
        return;
    if (is_unhidden(sweep, &place) || strings_contain(&sweep->held, place.real) ||
        (texts && !holds_one_of(draft->arena, place.real, texts)))
        return;
    bool is_inside = path_within(place.real, draft->settings->workspace);
    bool is_tracked = is_inside && vcs_tracks(draft, &sweep->checkouts, place.real);
    if (!is_tracked || draft->settings->vcs == VCS_HIDDEN)
        hide_secret(sweep, &place);
    if (is_inside && !is_tracked)
        strings_add(draft->arena, &sweep->held, place.real);
}

static void protect(struct draft *draft, const char *path)
{
    static const struct guard guard = {.reason = "it makes the host run code",
                                       .remedy = "--allow-path"};
    struct place place;
    if (place_find(draft->arena, path, &place) &&
        !path_within(draft->settings->workspace, place.real))
        guard_protect(draft, &place, &guard);
}

static void guard_vcs(struct sweep *sweep, const char *path)
{
    struct draft *draft = sweep->draft;
    vcs_guard(draft, path, &sweep->checkouts);
    if (!text_equal(path_parent(draft->arena, path), draft->settings->workspace))
        strings_add(draft->arena, &sweep->held, path);
}

static void guard_recalled(struct sweep *sweep, const char *path, const struct survey *survey)
{
    struct arena *arena = sweep->draft->arena;
    struct place place;
    if (!place_find(arena, path, &place) || place.links.count)
        return;
    if (names_find_path(arena, path).kind == NAME_VCS) {
        if (!strings_contain(&survey->found, path))
            guard_vcs(sweep, path);
    } else if (S_ISREG(place.status.st_mode)) {
        hide_secret(sweep, &place);
        strings_add(arena, &sweep->held, path);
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

static struct sighting *look_through(struct draft *draft)
{
    struct arena *arena = draft->arena;
    struct survey_rules rules = sighting_rules(draft->settings->workspace);
    struct sighting *sighting = arena_alloc(arena, sizeof *sighting);
    sighting->survey =
        survey_take_cached(draft, &rules, path_join(arena, draft->notes->workspace_state, "survey"),
                           embedded_find(NAMES_TABLE)->bytes);
    EACH (path, &sighting->survey.found)
        strings_add(arena, &sighting->marks, sighting_mark(arena, *path));
    return sighting;
}

bool workspace_guard(struct draft *draft)
{
    struct arena *arena = draft->arena;
    struct sweep sweep = {.draft = draft};
    struct recall recall;
    draft->notes->sighting = look_through(draft);
    const struct survey *survey = &draft->notes->sighting->survey;
    if (strings_contain(&survey->closed, draft->settings->workspace))
        return error_set(draft->error, "cannot read the workspace %s; check its permissions",
                         draft->settings->workspace);
    if (!recall_load(draft, &recall))
        return false;
    find_unhidden(&sweep);
    EACH (path, &survey->closed)
        guard_hide_closed(draft, *path);

    /* Version control first, since it says which files are no secret. */
    EACH (path, &survey->found) {
        enum name_kind kind = names_find_path(arena, *path).kind;
        if (kind == NAME_VCS)
            guard_vcs(&sweep, *path);
        else if (kind == NAME_PROTECTED)
            protect(draft, *path);
    }
    EACH (path, &recall.paths)
        guard_recalled(&sweep, *path, survey);
    EACH (path, &survey->found) {
        struct name_rule rule = names_find_path(arena, *path);
        if (rule.kind == NAME_SECRET)
            judge_secret(&sweep, *path, rule.detail);
    }
    recall_store(draft, &recall, &sweep.held);
    return true;
}
