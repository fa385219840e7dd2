#include "runtimes/image/context.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/stalled.h"
#include "formats/dockerignore.h"
#include "policy/settings/project.h"
#include "policy/settings/workspace.h"
#include "policy/settings/workspace_paths.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_IGNORE_BYTES = 64 * 1024, MAX_NAME = 2048 };

#define STALLED "a mount that does not work"

struct context_walk {
    struct arena *arena;
    const struct plan *plan;
    const struct workspace *workspace;
    struct context *context;
    struct error *error;
    const char *ignore_file;
    struct dockerignore rules;
    VECTOR(const struct mount *) hidden; /* by inode */
    struct map by_name;
    size_t seen;
    uint64_t bytes;
    /* Of the present source. */
    bool is_named; /* it has no wildcard */
    bool has_matched;
};

/* An entry on the way down, and the rule of .dockerignore that decides on it. */
struct context_place {
    struct context_entry entry;
    const struct dockerignore_rule *rule;
    struct context_place *folder;
};

struct context_places {
    VECTOR(struct context_place *);
};

static int compare_inodes(const void *a, const void *b)
{
    const struct mount *one = *(const struct mount *const *)a;
    const struct mount *other = *(const struct mount *const *)b;
    if (one->inode != other->inode)
        return one->inode < other->inode ? -1 : 1;
    return (one->device > other->device) - (one->device < other->device);
}

/* The mount that keeps a sandbox from this very file, or NULL. By inode too, since a running
 * command may have moved it after the plan was made. */
static const struct mount *cover_of(const struct context_walk *walk,
                                    const struct context_entry *entry)
{
    struct arena *arena = walk->arena;
    const char *inside = text_equal(walk->workspace->files, walk->workspace->inside)
                             ? entry->real
                             : workspace_to_inside(arena, walk->workspace, entry->real);
    const struct mount *mount = plan_mount_of(walk->plan, inside);
    if (mount->kind != MOUNT_BIND || mount->access == ACCESS_HIDDEN ||
        !text_equal(path_below(inside, mount->path), path_below(entry->real, mount->source)))
        return mount;
    const struct mount *key =
        &(struct mount){.device = entry->status.st_dev, .inode = entry->status.st_ino};
    const struct mount *const *found =
        walk->hidden.count
            ? bsearch(&key, walk->hidden.items, walk->hidden.count, sizeof(void *), compare_inodes)
            : NULL;
    return found ? *found : NULL;
}

static const char *reason_of(const struct context_walk *walk, const struct mount *cover)
{
    return text_equal(cover->remedy, "--unhide")
               ? arena_format(walk->arena, "%s, which --unhide shows", cover->reason)
               : cover->reason;
}

static bool is_ignored(const struct context_place *place)
{
    return place->rule && !place->rule->spares;
}

static bool is_wholly_ignored(const struct context_walk *walk, const struct context_place *place)
{
    return is_ignored(place) &&
           !dockerignore_may_spare(&walk->rules, place->rule, place->entry.name);
}

/* With the folders above it. What a link leads to takes the place of that link. */
static void add(struct context_walk *walk, struct context_place *place)
{
    walk->has_matched = true;
    for (; place->folder; place = place->folder) {
        struct context_entry *entry = map_get(&walk->by_name, place->entry.name);
        if (entry && (!S_ISLNK(entry->status.st_mode) || S_ISLNK(place->entry.status.st_mode)))
            return;
        if (entry) {
            *entry = place->entry;
        } else {
            entry = &place->entry;
            map_put(walk->arena, &walk->by_name, entry->name, entry);
            PUSH(walk->arena, &walk->context->entries, entry);
        }
        walk->bytes += S_ISREG(entry->status.st_mode) ? (uint64_t)entry->status.st_size : 0;
    }
}

static bool check_limits(const struct context_walk *walk, const char *name)
{
    if (strlen(name) > MAX_NAME)
        return error_set(walk->error, "the folders under %.60s nest too deeply", name);
    return (walk->seen <= CONTEXT_MAX_ENTRIES && walk->bytes >> 30 < CONTEXT_MAX_GIB) ||
           error_set(walk->error,
                     "the build context has more than %d files or %d GiB; copy less, or list what "
                     "is not needed in .dockerignore",
                     CONTEXT_MAX_ENTRIES, CONTEXT_MAX_GIB);
}

static struct context_place *place_in(struct context_walk *walk, struct context_place *folder,
                                      const char *name)
{
    struct context_place *place = arena_alloc(walk->arena, sizeof *place);
    place->folder = folder;
    place->entry.name = folder->folder ? path_join(walk->arena, folder->entry.name, name)
                                       : arena_copy(walk->arena, name);
    place->entry.real = path_join(walk->arena, folder->entry.real, name);
    place->rule = dockerignore_decide(&walk->rules, folder->rule, place->entry.name);
    return place;
}

static void leave_out(struct context_walk *walk, const struct context_place *place,
                      const char *reason)
{
    if (!is_ignored(place))
        strings_add(walk->arena, &walk->context->left_out,
                    arena_format(walk->arena, "%s (%s)", place->entry.name, reason));
}

/* The entries that fit `pattern`, less those that .dockerignore settles. */
static bool list(struct context_walk *walk, struct context_place *folder, const char *pattern,
                 struct context_places *places)
{
    AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, folder->entry.real, O_RDONLY | O_DIRECTORY);
    struct dirents listing;
    dirents_start(&listing, fd);
    for (const struct dirent64 *found; fd >= 0 && (found = dirents_next(&listing));) {
        if (pattern && fnmatch(pattern, found->d_name, 0) != 0)
            continue;
        struct context_place *place = place_in(walk, folder, found->d_name);
        if (is_wholly_ignored(walk, place))
            continue;
        if (found->d_type == DT_DIR && stalled_at(place->entry.real)) {
            leave_out(walk, place, STALLED);
            continue;
        }
        if (fstatat(fd, found->d_name, &place->entry.status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        walk->seen++;
        if (!check_limits(walk, place->entry.name))
            return false;
        PUSH(walk->arena, places, place);
    }
    return (fd >= 0 && !listing.failed) ||
           error_errno(walk->error, "cannot read %s", folder->entry.real);
}

/* Links inside a folder are copied as links. */
static bool add_tree(struct context_walk *walk, struct context_place *place)
{
    mode_t mode = place->entry.status.st_mode;
    if (!is_ignored(place) && (S_ISDIR(mode) || S_ISREG(mode) || S_ISLNK(mode)))
        add(walk, place);
    struct context_places children = {0};
    if (S_ISDIR(mode) && !list(walk, place, NULL, &children))
        return false;
    EACH (each, &children) {
        struct context_place *child = *each;
        const struct mount *cover = cover_of(walk, &child->entry);
        if (cover)
            leave_out(walk, child, reason_of(walk, cover));
        else if (!add_tree(walk, child))
            return false;
    }
    return true;
}

static bool examine(struct context_entry *entry)
{
    AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, entry->real, O_PATH);
    return fd >= 0 && fstat(fd, &entry->status) == 0;
}

/* Follows a link, as a builder does. Returns why the place cannot be copied, or NULL. */
static const char *resolve(struct context_walk *walk, struct context_entry *entry)
{
    if (stalled_on_way(entry->real))
        return STALLED;
    if (!examine(entry)) {
        const char *real = path_real(walk->arena, entry->real);
        if (real && !workspace_relative(walk->workspace, real))
            return "a link that leads out of the workspace";
        entry->real = real;
        if (!real || !examine(entry))
            return strerror(errno);
    }
    const struct mount *cover = cover_of(walk, entry);
    return cover ? reason_of(walk, cover) : NULL;
}

static bool add_matches(struct context_walk *walk, struct context_place *folder,
                        const char *const *parts)
{
    if (!parts || !*parts || text_equal(*parts, "**"))
        return add_tree(walk, folder);
    struct context_places places = {0};
    if (walk->is_named)
        PUSH(walk->arena, &places, place_in(walk, folder, *parts));
    else if (S_ISDIR(folder->entry.status.st_mode) && !list(walk, folder, *parts, &places))
        return false;
    EACH (each, &places) {
        struct context_place *place = *each;
        if (is_wholly_ignored(walk, place))
            return error_set(walk->error, "line %u of %s leaves it out", place->rule->line,
                             walk->ignore_file);
        const char *obstacle = resolve(walk, &place->entry);
        if (obstacle && walk->is_named)
            return error_set(walk->error, "%s%s%s", parts[1] ? place->entry.name : "",
                             parts[1] ? ": " : "", obstacle);
        if (obstacle && !parts[1])
            leave_out(walk, place, obstacle);
        if (!obstacle && !add_matches(walk, place, parts + 1))
            return false;
    }
    return true;
}

/* The first that exists: the recipe's own, Docker's, Podman's. */
static bool read_ignore_file(struct context_walk *walk, const char *root)
{
    struct arena *arena = walk->arena;
    const char *const paths[] = {arena_format(arena, "%s/%s/" PROJECT_RECIPE ".dockerignore",
                                              walk->workspace->files, workspace_project_name()),
                                 path_join(arena, root, ".dockerignore"),
                                 path_join(arena, root, ".containerignore")};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (access(paths[i], F_OK) < 0)
            continue;
        struct context_entry file = {.real = paths[i]};
        walk->ignore_file = workspace_short_name(walk->workspace, paths[i]);
        const char *obstacle = resolve(walk, &file);
        size_t length = 0;
        const char *text =
            obstacle ? NULL : file_read_no_links(arena, file.real, MAX_IGNORE_BYTES, &length);
        if (!text || strlen(text) != length)
            return error_set(walk->error, "cannot read %s: %s", walk->ignore_file,
                             obstacle
                                 ?: text ? "it holds a NUL byte; save it as UTF-8"
                                         : strerror(errno));
        walk->rules = dockerignore_parse(arena, text);
        break;
    }
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(struct context_entry *const *)a)->name,
                  (*(struct context_entry *const *)b)->name);
}

static bool start(struct context_walk *walk, const char *folder, struct context_place *root)
{
    struct arena *arena = walk->arena;
    EACH (mount, &walk->plan->mounts)
        if (mount->inode && (mount->access == ACCESS_HIDDEN || mount->copy_of))
            PUSH(arena, &walk->hidden, mount);
    if (walk->hidden.count)
        qsort(walk->hidden.items, walk->hidden.count, sizeof(void *), compare_inodes);
    root->entry.real = path_clean(arena, path_join(arena, walk->workspace->files, folder));
    const char *obstacle = workspace_relative(walk->workspace, root->entry.real)
                               ? resolve(walk, &root->entry)
                               : "it lies outside the workspace";
    if (obstacle)
        return error_set(walk->error, "cannot use %s as the build context: %s", folder, obstacle);
    return read_ignore_file(walk, root->entry.real);
}

bool context_list(struct arena *arena, const struct plan *plan, const struct recipe *recipe,
                  struct context *context, struct error *error)
{
    *context = (struct context){0};
    struct context_walk walk = {.arena = arena,
                                .plan = plan,
                                .workspace = &plan->settings->workspace,
                                .context = context,
                                .error = error};
    struct context_place root = {.entry.name = ""};
    if (recipe->sources.count && !start(&walk, recipe->context, &root))
        return false;
    struct map done = {0};
    EACH (source, &recipe->sources) {
        if (!map_add(arena, &done, source->pattern))
            continue;
        struct strings parts = text_split(arena, path_clean(arena, source->pattern), "/");
        walk.is_named = !strpbrk(source->pattern, "*?[");
        walk.has_matched = false;
        walk.seen = 0;
        if (!add_matches(&walk, &root, parts.items) || !check_limits(&walk, ""))
            return error_wrap(error, "line %u: cannot copy %s", source->line, source->pattern);
        if (!walk.is_named && !walk.has_matched)
            strings_add(arena, &context->unmatched, source->pattern);
    }
    if (context->entries.count)
        qsort(context->entries.items, context->entries.count, sizeof(void *), compare_names);
    strings_sort(&context->left_out);
    return true;
}
