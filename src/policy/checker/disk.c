#include "policy/checker/disk.h"

#include "base/path.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

/* In look-ups of one name. An entry of a folder costs one, and anything else LOOK. */
enum { MOST_VISITS = 200000, LOOK = 10, MOST_MATCHES = 512 };

static bool may_visit(struct judge *judge, unsigned cost)
{
    if (judge->disk_visits > MOST_VISITS)
        return false;
    judge->disk_visits += cost;
    return true;
}

/* The workspace that the command sees may be a copy, which the disk has elsewhere. */
static const char *on_disk(struct judge *judge, const char *path)
{
    if (judge->context->is_visible && !judge->context->is_visible(judge->context->viewer, path))
        return "";
    EACH (alias, &judge->context->aliases)
        if (text_equal(alias->path, judge->context->workspace))
            return path_rebase(judge->arena, path, alias->path, alias->source);
    return path;
}

mode_t disk_type(struct judge *judge, const char *path)
{
    struct stat status;
    bool found =
        value_is_exact(path) && may_visit(judge, LOOK) && stat(on_disk(judge, path), &status) == 0;
    return found ? status.st_mode & S_IFMT : 0;
}

static bool is_missing(struct judge *judge, const char *path)
{
    struct stat status;
    return may_visit(judge, LOOK) && lstat(on_disk(judge, path), &status) < 0 && errno == ENOENT;
}

bool disk_lacks(struct judge *judge, const char *path)
{
    if (!value_is_exact(path) || !may_visit(judge, (unsigned)judge->unseen.count) ||
        path_within_any(path, &judge->unseen))
        return false;
    EACH (alias, &judge->context->aliases) {
        const char *rest = path_below(path, alias->path);
        if (rest && !is_missing(judge, path_join(judge->arena, alias->source, rest)))
            return false;
    }
    return is_missing(judge, path);
}

void disk_distrust(struct judge *judge, const char *path)
{
    const char *known = arena_copy_bytes(judge->arena, path, strcspn(path, MARKS_ALL));
    if (!value_is_exact(path))
        known = *path == '/' ? path_parent(judge->arena, known) : "/";
    strings_add(judge->arena, &judge->unseen, known);
}

/* Follows the link at path[0..length), in a copy. */
static char *follow(struct judge *judge, char *path, size_t length)
{
    char *link = arena_copy_bytes(judge->arena, path, length);
    const char *target = path_read_link(judge->arena, AT_FDCWD, on_disk(judge, link));
    if (!target)
        return NULL;
    link = path_join(judge->arena, path_parent(judge->arena, link),
                     value_from_text(judge->arena, target));
    return arena_format(judge->arena, "%s%s", link, path + length);
}

/* Where in `path` the first link ends that is to be followed, or 0. */
static size_t find_link(struct judge *judge, char *path, bool last)
{
    const char *inside = path_below(path, judge->context->workspace);
    for (char *end = inside ? path + (inside - path) : path; *end;) {
        struct stat status;
        end = strchrnul(end + 1, '/');
        char kept = *end;
        *end = '\0';
        bool found = (kept || last) && value_is_exact(path) && may_visit(judge, LOOK) &&
                     lstat(on_disk(judge, path), &status) == 0;
        *end = kept;
        if (!found)
            break;
        if (S_ISLNK(status.st_mode))
            return (size_t)(end - path);
    }
    return 0;
}

const char *disk_resolve(struct judge *judge, const char *path, bool last)
{
    enum { MOST_LINKS = 16 };
    char *current = arena_copy(judge->arena, path);
    for (int links = 0; links < MOST_LINKS && strlen(current) < PATH_MAX; links++) {
        size_t length = find_link(judge, current, last);
        char *next = length ? follow(judge, current, length) : NULL;
        if (!next)
            break;
        /* A ".." behind a link is settled once that link has been followed too. */
        current = strstr(next, "/..") ? next : path_clean(judge->arena, next);
    }
    return path_clean(judge->arena, current);
}

const char *disk_pattern(struct arena *arena, const char *value)
{
    char *pattern = arena_alloc(arena, 2 * strlen(value) + 1);
    for (char *end = pattern; *value; value++) {
        if (strchr("\\*?[", *value))
            *end++ = '\\';
        *end++ = (char)(*value == *MARK_ONE         ? '?'
                        : *value == *MARK_SET       ? '['
                        : strchr(MARKS_ALL, *value) ? '*'
                                                    : *value);
    }
    return pattern;
}

static bool match_in(struct judge *judge, const char *folder, const char *pattern,
                     struct strings *matches)
{
    if (!may_visit(judge, 4 * LOOK))
        return false;
    DIR *listing = opendir(on_disk(judge, folder));
    bool whole = true;
    for (struct dirent *entry; whole && listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        whole =
            may_visit(judge, 1 + (unsigned)strlen(pattern) / 16) && matches->count < MOST_MATCHES;
        if (!text_equal(name, ".") && !text_equal(name, "..") &&
            fnmatch(pattern, name, FNM_PERIOD) == 0)
            strings_add(judge->arena, matches, path_join(judge->arena, folder, name));
    }
    if (listing)
        closedir(listing);
    return whole;
}

bool disk_glob(struct judge *judge, const char *pattern, struct strings *matches)
{
    *matches = (struct strings){0};
    if (*pattern != '/' || strlen(pattern) >= PATH_MAX ||
        value_has(pattern, MARKS_UNKNOWN MARK_NUMBER MARK_FRESH MARK_SOME MARK_DEEP))
        return false;
    struct strings names = text_split(judge->arena, pattern, "/");
    struct strings found = {0};
    bool wild = false;
    strings_add(judge->arena, &found, "/");
    EACH (name, &names) {
        struct strings next = {0};
        bool exact = value_is_exact(*name);
        wild |= !exact;
        EACH (folder, &found) {
            const char *path = path_join(judge->arena, *folder, *name);
            if (exact && (!wild || disk_type(judge, path)))
                strings_add(judge->arena, &next, path);
            else if (!exact && !match_in(judge, *folder, disk_pattern(judge->arena, *name), &next))
                return false;
        }
        found = next;
    }
    strings_sort(&found);
    *matches = found;
    return may_visit(judge, 0);
}
