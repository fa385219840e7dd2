#include "policy/plan/pattern.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "base/stalled.h"
#include "policy/plan/loose_name.h"
#include "policy/plan/mounts.h"
#include "policy/plan/names.h"
#include "policy/plan/pattern_tree.h"
#include "policy/plan/walk.h"

#include <fcntl.h>
#include <string.h>

struct pattern_entry {
    const char *name;
    unsigned char type;
};

struct pattern_entries {
    VECTOR(struct pattern_entry);
};

struct pattern_search {
    struct draft *draft;
    const struct patterns *patterns;
    struct pattern_matches matches;
    struct dirents listing;
};

static void add_match(struct pattern_search *search, const char *path,
                      const struct pattern_step *step)
{
    struct arena *arena = search->draft->arena;
    PUSH(arena, &search->matches, (struct pattern_match){arena_copy(arena, path), step->pattern});
}

/* For a folder in which a command could find more than we did. */
static bool match_unsearched(struct pattern_search *search, const char *folder,
                             const struct steps *steps, bool counts_any_folders)
{
    EACH (step, steps) {
        if (!search->patterns->items[(*step)->pattern].loose &&
            (counts_any_folders || !(*step)->repeats)) {
            add_match(search, folder, *step);
            return true;
        }
    }
    return false;
}

static bool read_entries(struct pattern_search *search, struct arena *arena, const char *folder,
                         struct pattern_entries *entries)
{
    AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY);
    dirents_start(&search->listing, fd);
    for (const struct dirent64 *entry; fd >= 0 && (entry = dirents_next(&search->listing));)
        PUSH(arena, entries,
             (struct pattern_entry){arena_copy(arena, entry->d_name), entry->d_type});
    return !search->listing.failed;
}

static struct steps follow(struct arena *arena, const struct steps *steps,
                           const struct pattern_entry *entry)
{
    struct steps next = {0};
    const char *loose = NULL;
    enum name_kind kind = entry->type == DT_DIR ? names_find("", entry->name).kind : NAME_PLAIN;
    EACH (step, steps) {
        if ((*step)->is_loose && !loose)
            loose = loose_name_form(arena, entry->name);
        if ((*step)->repeats && entry->type == DT_DIR && kind != NAME_DEPENDENCY &&
            kind != NAME_VCS)
            pattern_tree_reach(arena, *step, &next);
        pattern_tree_follow(arena, *step, (*step)->is_loose ? loose : entry->name, &next);
    }
    return next;
}

static bool goes_on(const struct pattern_step *step)
{
    return step->names.count || step->groups.count || step->repeats;
}

static void walk(struct pattern_search *search, const char *folder, const struct steps *steps);

static void try_entry(struct pattern_search *search, struct arena *arena, const char *folder,
                      const struct pattern_entry *entry, const struct steps *steps)
{
    struct steps next = follow(arena, steps, entry);
    if (!next.count)
        return;
    const char *path =
        workspace_to_files(arena, search->draft->workspace, path_join(arena, folder, entry->name));
    bool enters = false;
    EACH (step, &next) {
        if ((*step)->is_last && !(*step)->is_loose) {
            add_match(search, path, *step);
            return;
        }
        enters |= goes_on(*step);
    }
    EACH (step, &next)
        if ((*step)->is_last)
            add_match(search, path, *step);
    struct place place;
    if (!enters || entry->type == DT_REG)
        return;
    if (entry->type == DT_DIR ? stalled_at(path) : stalled_on_way(path))
        match_unsearched(search, path, &next, false);
    else if (entry->type == DT_DIR)
        walk(search, path, &next);
    else if (place_find(search->draft, path, &place) && S_ISDIR(place.status.st_mode))
        walk(search, place.real, &next);
}

static bool needs_listing(const struct steps *steps)
{
    EACH (step, steps)
        if ((*step)->groups.count || (*step)->repeats || ((*step)->is_loose && goes_on(*step)))
            return true;
    return false;
}

/* For the names that no listing has given. */
static void try_names(struct pattern_search *search, struct arena *arena, const char *folder,
                      const struct steps *steps, bool only_dots)
{
    const struct strings dots = {(const char *[]){".", ".."}, 2, 0};
    struct map tried = {0};
    EACH (step, steps)
        EACH (name, only_dots ? &dots : &(*step)->names)
            if (!(*step)->is_loose && map_get(&(*step)->by_name, *name) &&
                map_add(arena, &tried, *name))
                try_entry(search, arena, folder, &(struct pattern_entry){*name, DT_UNKNOWN}, steps);
}

static void walk(struct pattern_search *search, const char *folder, const struct steps *steps)
{
    AUTO_ARENA struct arena arena = {0};
    struct pattern_entries entries = {0};
    struct stat status;
    bool is_shown = needs_listing(steps) && (workspace_lies_in(search->draft->workspace, folder) ||
                                             mounts_may_show(&arena, search->draft->plan, folder));
    if (is_shown && strlen(folder) >= WALK_MAX_PATH) {
        if (match_unsearched(search, folder, steps, true))
            DRAFT_WARN(search->draft,
                       "a folder under %.80s lies too deep to be searched for denied paths, past "
                       "%d bytes of path, and is hidden whole",
                       folder, WALK_MAX_PATH);
        return;
    }
    if ((lstat(folder, &status) == 0 && dirents_is_locked(&status)) ||
        (is_shown && !read_entries(search, &arena, folder, &entries))) {
        match_unsearched(search, folder, steps, true);
        return;
    }
    /* A folder that can be passed but not read still has the patterns' names tried. */
    bool is_listed = is_shown && search->listing.fd >= 0;
    EACH (entry, &entries)
        try_entry(search, &arena, folder, entry, steps);
    try_names(search, &arena, folder, steps, is_listed);
}

struct pattern_matches pattern_find(struct draft *draft, const struct patterns *patterns)
{
    if (!patterns->count)
        return (struct pattern_matches){0};
    struct pattern_search search = {.draft = draft, .patterns = patterns};
    struct steps steps = {0};
    const struct pattern_step *root = pattern_tree_make(draft->arena, patterns);
    pattern_tree_reach(draft->arena, root, &steps);
    if (root->is_last)
        add_match(&search, "/", root);
    else
        walk(&search, "/", &steps);
    return search.matches;
}
