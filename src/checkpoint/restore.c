#include "checkpoint/restore.h"

#include "checkpoint/content.h"
#include "util/path.h"
#include "util/say.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct restorer {
    struct site *site;
    const char *draft;
    struct arena arena;
    struct listing loosened; /* read-only folders that we made writable, with their own modes */
    /* The saved files that had several names, by inode, and whether each is in place by now. */
    struct listing linked;
    bool *in_place;
    size_t done;
    size_t total;
    size_t failures;
    struct error *error; /* the first failure */
};

/* Makes the folder that holds `path` writable, if its mode is what stands in the way. */
static bool loosen_parent(struct restorer *restorer, int parent, const char *path)
{
    int code = errno;
    struct stat status;
    if (code != EACCES || fstat(parent, &status) < 0 || (status.st_mode & S_IRWXU) == S_IRWXU) {
        errno = code;
        return false;
    }
    struct item *folder = arena_alloc(&restorer->arena, sizeof *folder);
    folder->path = strchr(path, '/') ? path_parent(&restorer->arena, path) : "";
    folder->mode = status.st_mode;
    if (!reach_set_mode(&restorer->site->reach, folder->path, status.st_mode | S_IRWXU)) {
        errno = code;
        return false;
    }
    PUSH(&restorer->arena, &restorer->loosened, folder);
    return true;
}

/* A file is renamed over, unless a folder is to take its place. */
static bool must_go_first(const struct difference *difference)
{
    return difference->present && (!difference->saved || S_ISDIR(difference->saved->mode) !=
                                                             S_ISDIR(difference->present->mode));
}

/* Never recursive: what has appeared in a folder since it was saved is not ours to delete. */
static bool remove_item(struct restorer *restorer, const struct item *item, struct error *error)
{
    int parent = reach_parent(&restorer->site->reach, item->path);
    const char *name = path_name(item->path);
    int flags = S_ISDIR(item->mode) ? AT_REMOVEDIR : 0;
    if (parent >= 0 &&
        (unlinkat(parent, name, flags) == 0 ||
         (loosen_parent(restorer, parent, item->path) && unlinkat(parent, name, flags) == 0)))
        return true;
    return errno == ENOENT || error_errno(error, "cannot remove %s", item->path);
}

static int by_inode(const void *a, const void *b)
{
    uint64_t first = (*(struct item *const *)a)->inode;
    uint64_t second = (*(struct item *const *)b)->inode;
    return first == second ? listing_order_items(a, b) : first < second ? -1 : 1;
}

/* The index in `linked` of the first item that does not come before `item`. */
static size_t seek_linked(const struct restorer *restorer, const struct item *item)
{
    size_t low = 0;
    for (size_t high = restorer->linked.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (by_inode(&restorer->linked.items[middle], &item) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void gather_links(struct restorer *restorer, const struct comparison *comparison)
{
    struct listing *linked = &restorer->linked;
    EACH (item, &comparison->checkpoint.listing)
        if (listing_has_content(*item) && (*item)->hard_linked)
            PUSH(&restorer->arena, linked, *item);
    restorer->in_place = arena_alloc(&restorer->arena, linked->count + 1);
    if (linked->count)
        qsort(linked->items, linked->count, sizeof(struct item *), by_inode);
    for (size_t i = 0; i < linked->count; i++) {
        const struct item *saved = linked->items[i];
        const struct item *present = listing_find(&comparison->survey.listing, saved->path);
        restorer->in_place[i] =
            present && present->mode == saved->mode && content_same(restorer->site, saved, present);
    }
}

/* Makes the draft a further name of a file that shared its inode with `item`. */
static bool link_to_twin(struct restorer *restorer, int parent, const struct item *item)
{
    const struct listing *linked = &restorer->linked;
    for (size_t i = seek_linked(restorer, &(struct item){.path = "", .inode = item->inode});
         i < linked->count && linked->items[i]->inode == item->inode; i++) {
        const struct item *twin = linked->items[i];
        if (!restorer->in_place[i] || twin->ctime_ns != item->ctime_ns ||
            twin->extent.checksum != item->extent.checksum)
            continue;
        const char *name = path_name(twin->path);
        const char *folder_path =
            name == twin->path ? "" : path_parent(&restorer->arena, twin->path);
        AUTO_CLOSE int folder =
            reach_open(restorer->site->reach.root, folder_path, O_PATH | O_DIRECTORY);
        return folder >= 0 && linkat(folder, name, parent, restorer->draft, 0) == 0;
    }
    return false;
}

/* `*fd` is set if there is a file to fill. */
static bool create_draft(struct restorer *restorer, int parent, const struct item *item, int *fd)
{
    if (S_ISLNK(item->mode))
        return symlinkat(item->target, parent, restorer->draft) == 0;
    if (S_ISFIFO(item->mode)) {
        if (mkfifoat(parent, restorer->draft, 0600) < 0)
            return false;
        *fd = openat(parent, restorer->draft, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
        return *fd >= 0;
    }
    if (item->hard_linked && link_to_twin(restorer, parent, item))
        return true;
    *fd = openat(parent, restorer->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return *fd >= 0;
}

/* Only root can give a file away. False if it stays with another owner or group than it had. */
static bool give_back(int parent, const char *name, const struct item *item)
{
    return fchownat(parent, name, item->uid, item->gid, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
}

static bool finish_file(int fd, const struct difference *difference)
{
    const struct item *item = difference->saved;
    mode_t allowed = give_back(fd, "", item) ? ALLPERMS : ALLPERMS & ~(S_ISUID | S_ISGID);
    if (fchmod(fd, item->mode & allowed) < 0)
        return false;
    /* A file that replaces another keeps the present time: with an older one, a build tool would
     * go on using what it made from the other. */
    if (difference->present || !S_ISREG(item->mode))
        return true;
    int64_t fraction = (item->mtime_ns % 1000000000 + 1000000000) % 1000000000;
    const struct timespec times[2] = {
        {.tv_nsec = UTIME_OMIT},
        {.tv_sec = (item->mtime_ns - fraction) / 1000000000, .tv_nsec = fraction}};
    return futimens(fd, times) == 0;
}

static bool place_item(struct restorer *restorer, int parent, const struct difference *difference,
                       struct error *error)
{
    const struct item *item = difference->saved;
    AUTO_CLOSE int fd = -1;
    bool created = create_draft(restorer, parent, item, &fd);
    /* A draft that an interrupted undo left, or a read-only folder, or both. */
    for (int tries = 2; !created && tries; tries--)
        if ((errno == EEXIST && unlinkat(parent, restorer->draft, 0) == 0) ||
            loosen_parent(restorer, parent, item->path))
            created = create_draft(restorer, parent, item, &fd);
    if (!created)
        return error_errno(error, "cannot restore %s", item->path);
    if (S_ISLNK(item->mode))
        give_back(parent, restorer->draft, item);
    if (fd >= 0 && S_ISREG(item->mode) && !content_fetch(restorer->site, item, fd, NULL, error))
        return false;
    if ((fd >= 0 && !finish_file(fd, difference)) ||
        renameat(parent, restorer->draft, parent, path_name(item->path)) < 0)
        return error_errno(error, "cannot restore %s", item->path);
    if (item->hard_linked)
        restorer->in_place[seek_linked(restorer, item)] = true;
    return true;
}

static bool make_folder(struct restorer *restorer, int parent, const struct item *item)
{
    const char *name = path_name(item->path);
    if (mkdirat(parent, name, S_IRWXU) < 0 &&
        !(loosen_parent(restorer, parent, item->path) && mkdirat(parent, name, S_IRWXU) == 0))
        return errno == EEXIST;
    give_back(parent, name, item);
    return true;
}

static bool bring_back(struct restorer *restorer, const struct difference *difference,
                       struct error *error)
{
    const struct item *item = difference->saved;
    if (S_ISDIR(item->mode) && difference->present && S_ISDIR(difference->present->mode))
        return true;
    int parent = reach_parent(&restorer->site->reach, item->path);
    if (parent < 0 || (S_ISDIR(item->mode) && !make_folder(restorer, parent, item)))
        return error_errno(error, "cannot restore %s", item->path);
    if (S_ISDIR(item->mode) || place_item(restorer, parent, difference, error))
        return true;
    unlinkat(parent, restorer->draft, 0);
    return false;
}

static bool set_folder_mode(struct restorer *restorer, const struct item *item, struct error *error)
{
    return reach_set_mode(&restorer->site->reach, item->path, item->mode) || reach_vanished() ||
           error_errno(error, "cannot set the mode of %s", listing_name(item));
}

/* One path that fails does not keep the others from coming back. */
static void note(struct restorer *restorer, bool succeeded, const struct error *error)
{
    if (!succeeded && !restorer->failures++)
        *restorer->error = *error;
    site_progress(restorer->site, "restoring", ++restorer->done, restorer->total);
}

bool restore_differences(struct site *site, const struct comparison *comparison, const char *draft,
                         struct error *error)
{
    const struct differences *differences = &comparison->differences;
    struct restorer restorer = {.site = site, .draft = draft, .error = error};
    struct error failure;
    gather_links(&restorer, comparison);
    EACH (each, differences)
        restorer.total += (size_t)must_go_first(each) + (each->saved != NULL);

    for (size_t i = differences->count; i--;) {
        const struct difference *each = &differences->items[i];
        if (!each->obstacle && must_go_first(each))
            note(&restorer, remove_item(&restorer, each->present, &failure), &failure);
    }
    reach_forget(&site->reach);
    EACH (each, differences)
        if (!each->obstacle && each->saved)
            note(&restorer, bring_back(&restorer, each, &failure), &failure);

    /* Modes last, and from the inside out, since a mode can shut us out. */
    EACH (folder, &restorer.loosened)
        note(&restorer, set_folder_mode(&restorer, *folder, &failure), &failure);
    for (size_t i = differences->count; i--;) {
        const struct difference *each = &differences->items[i];
        if (!each->obstacle && each->saved && S_ISDIR(each->saved->mode))
            note(&restorer, set_folder_mode(&restorer, each->saved, &failure), &failure);
    }
    arena_free(&restorer.arena);
    if (restorer.failures > 1)
        error_append(error, "%zu more failed", restorer.failures - 1);
    return !restorer.failures;
}
