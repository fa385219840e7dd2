#include "plan/pattern.h"

#include "plan/listing.h"
#include "plan/mounts.h"
#include "plan/names.h"
#include "plan/table.h"
#include "util/file.h"
#include "util/path.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

enum step_kind { STEP_END, STEP_NAME, STEP_STARS, STEP_GLOB, STEP_ANY_FOLDERS };

struct step {
    enum step_kind kind;
    const char *text;
    size_t pattern;
};

/* How far each pattern has come, in the order of the patterns. */
struct positions {
    const struct step **items;
    size_t count;
    size_t capacity;
};

struct entry {
    const char *name;
    unsigned char type;
};

struct entries {
    struct entry *items;
    size_t count;
    size_t capacity;
};

struct search {
    struct draft *draft;
    struct pattern_matches matches;
};

static struct step read_step(struct arena *arena, const char *text, size_t pattern)
{
    if (text_equal(text, "**"))
        return (struct step){STEP_ANY_FOLDERS, text, pattern};
    char *name = arena_copy(arena, text);
    size_t length = 0;
    for (const char *next = text; *next; next++) {
        if (strchr("*?[", *next))
            return (struct step){strpbrk(text, "?[\\") ? STEP_GLOB : STEP_STARS, text, pattern};
        next += *next == '\\' && next[1];
        name[length++] = *next;
    }
    name[length] = '\0';
    return (struct step){STEP_NAME, name, pattern};
}

static const struct step *read_steps(struct arena *arena, const char *text, size_t pattern)
{
    struct strings parts = text_split(arena, text, "/");
    while (parts.count && text_equal(parts.items[parts.count - 1], "**"))
        parts.count--;
    struct step *steps = arena_alloc(arena, (parts.count + 1) * sizeof *steps);
    for (size_t i = 0; i < parts.count; i++)
        steps[i] = read_step(arena, parts.items[i], pattern);
    steps[parts.count].pattern = pattern;
    return steps;
}

static void add_position(struct arena *arena, struct positions *positions, const struct step *step)
{
    for (size_t i = positions->count; i > 0 && positions->items[i - 1]->pattern == step->pattern;
         i--)
        if (positions->items[i - 1] == step)
            return;
    PUSH(arena, positions, step);
    if (step->kind == STEP_ANY_FOLDERS)
        add_position(arena, positions, step + 1);
}

static bool fits(const struct step *step, const char *name)
{
    if (step->kind == STEP_STARS)
        return table_matches(step->text, name);
    /* "[id]" is also a folder's real name. */
    return step->kind != STEP_ANY_FOLDERS &&
           (strcmp(step->text, name) == 0 ||
            (step->kind == STEP_GLOB && fnmatch(step->text, name, 0) == 0));
}

static bool leads_to_mount(const struct draft *draft, const char *folder)
{
    EACH (mount, &draft->plan->mounts)
        if (mounts_shows_host(mount) &&
            (path_within(folder, mount->source) || path_within(mount->source, folder)))
            return true;
    return false;
}

static void add_match(struct search *search, const char *path, const struct step *step)
{
    struct arena *arena = search->draft->arena;
    PUSH(arena, &search->matches, (struct pattern_match){arena_copy(arena, path), step->pattern});
}

/* False if a command could find more in it than we did. */
static bool read_entries(struct arena *arena, const char *folder, struct entries *entries)
{
    AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY);
    struct listing *listing = arena_alloc(arena, sizeof *listing);
    listing_start(listing, fd);
    for (const struct dirent64 *entry; fd >= 0 && (entry = listing_next(listing));)
        PUSH(arena, entries, (struct entry){arena_copy(arena, entry->d_name), entry->d_type});
    return !listing->failed && strlen(folder) < PATH_MAX / 2;
}

static void walk(struct search *search, const char *folder, const struct positions *positions);

static void try_entry(struct search *search, struct arena *arena, const char *folder,
                      const struct entry *entry, const struct positions *positions)
{
    struct positions next = {0};
    EACH (position, positions) {
        const struct step *step = *position;
        if (step->kind == STEP_ANY_FOLDERS && entry->type == DT_DIR) {
            enum name_kind kind = names_find("", entry->name).kind;
            if (kind != NAME_DEPENDENCY && kind != NAME_VCS)
                add_position(arena, &next, step);
        } else if (fits(step, entry->name)) {
            if (step[1].kind == STEP_END) {
                add_match(search, path_join(arena, folder, entry->name), step);
                return;
            }
            add_position(arena, &next, step + 1);
        }
    }
    if (!next.count)
        return;
    const char *path = path_join(arena, folder, entry->name);
    struct place place;
    if (entry->type == DT_DIR)
        walk(search, path, &next);
    else if (place_find(arena, path, &place) && S_ISDIR(place.status.st_mode))
        walk(search, place.real, &next);
}

static void walk(struct search *search, const char *folder, const struct positions *positions)
{
    AUTO_ARENA struct arena arena = {0};
    struct entries entries = {0};
    struct strings names = {0};
    bool needs_listing = false;
    EACH (position, positions) {
        if ((*position)->kind == STEP_NAME)
            strings_add_once(&arena, &names, (*position)->text);
        else
            needs_listing = true;
    }
    struct stat status;
    bool is_listed = needs_listing && leads_to_mount(search->draft, folder);
    if ((lstat(folder, &status) == 0 && listing_is_locked(&status)) ||
        (is_listed && !read_entries(&arena, folder, &entries))) {
        add_match(search, folder, positions->items[0]);
        return;
    }
    EACH (entry, &entries)
        try_entry(search, &arena, folder, entry, positions);
    EACH (name, &names)
        if (!entries.count || text_equal(*name, ".") || text_equal(*name, ".."))
            try_entry(search, &arena, folder, &(struct entry){*name, DT_UNKNOWN}, positions);
}

struct pattern_matches pattern_find(struct draft *draft, const struct strings *patterns)
{
    struct search search = {.draft = draft};
    struct positions positions = {0};
    for (size_t i = 0; i < patterns->count; i++) {
        const struct step *steps = read_steps(draft->arena, patterns->items[i], i);
        if (steps->kind == STEP_END)
            add_match(&search, "/", steps);
        else
            add_position(draft->arena, &positions, steps);
    }
    if (positions.count)
        walk(&search, "/", &positions);
    return search.matches;
}
