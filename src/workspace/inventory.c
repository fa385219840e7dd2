#include "workspace/inventory.h"

#include "base/path.h"
#include "workspace/attributes.h"
#include "workspace/holes.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A small workspace is done before more threads would pay. */
enum { ITEMS_BEFORE_THREADS = 1000, LIST_STEP = 64 * 1024 };

struct inventory_node {
    struct item item;
    struct inventory_folder *folder; /* NULL unless it is a folder to be listed */
};

struct inventory_folder {
    struct item *item;
    struct omit_place place;
    struct inventory_node *children;
    size_t count;
    struct inventory_folder *next; /* among those that wait */
};

struct inventory_walk {
    struct checkpoint_work *site;
    struct inventory *survey;
    struct omit_rules rules;
    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    struct inventory_folder *waiting;
    size_t busy;
    size_t items;
    bool failed;
    struct error *error;
};

struct walker {
    struct inventory_walk *walk;
    struct arena *arena;
    pthread_t thread;
    struct buffer entries; /* of one folder, as the kernel gives them */
    struct buffer names;   /* pointers into those */
    size_t position;       /* in the newest checkpoint, after the last file looked up */
};

void inventory_describe(const struct inventory *survey, struct item *item,
                        const struct stat *status)
{
    listing_describe(item, status);
    /* File times advance in steps: a clock tick, or up to two seconds where they have no
     * fraction. */
    int64_t step_ns = status->st_ctim.tv_nsec ? 20000000 : 2000000000;
    item->recent = S_ISREG(item->mode) && item->ctime_ns >= survey->started_ns - step_ns;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool read_names(struct walker *walker, int fd)
{
    struct buffer *entries = &walker->entries;
    buffer_truncate(entries, 0);
    buffer_truncate(&walker->names, 0);
    for (ssize_t got; (got = getdents64(fd, buffer_reserve(entries, LIST_STEP), LIST_STEP));) {
        if (got < 0)
            return false;
        buffer_commit(entries, (size_t)got);
    }
    for (size_t at = 0; at < entries->length;) {
        unsigned short length;
        memcpy(&length, entries->bytes + at + offsetof(struct dirent64, d_reclen), sizeof length);
        const char *name = entries->bytes + at + offsetof(struct dirent64, d_name);
        if (*name != '.' || (strcmp(name, ".") != 0 && strcmp(name, "..") != 0))
            buffer_add(&walker->names, (const void *)&name, sizeof name);
        at += length;
    }
    return true;
}

/* The file as the newest checkpoint has it, if nothing of it has changed. */
static const struct item *find_untouched(struct walker *walker, const struct item *item)
{
    const struct listing *newest = walker->walk->rules.newest;
    size_t at = walker->position;
    if (at >= newest->count || strcmp(newest->items[at]->path, item->path) != 0)
        at = listing_seek(newest, item->path);
    const struct item *old = listing_follow(newest, &at, item->path);
    walker->position = at + (old != NULL);
    return old && listing_has_content(old) && !old->attributes_unknown &&
                   listing_is_untouched(old, item)
               ? old
               : NULL;
}

/* Decides whether the item is saved, and reads what its status does not tell. */
static void look_closer(struct walker *walker, int parent, const struct stat *status,
                        struct item *item, struct omit_place *place)
{
    const struct omit_rules *rules = &walker->walk->rules;
    const char *name = path_name(item->path);
    const struct item *old = S_ISREG(item->mode) ? find_untouched(walker, item) : NULL;
    if (old) {
        item->spans = holes_copy(walker->arena, old->spans);
        item->attributes_length = old->attributes_length;
        if (old->attributes_length)
            item->attributes =
                arena_copy_bytes(walker->arena, old->attributes, old->attributes_length);
    } else if (holes_suspected(status)) {
        AUTO_CLOSE int fd =
            openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        holes_read(walker->arena, fd, item);
    }
    omit_item(walker->arena, rules, parent, item, place);
    /* With nothing to compare it with, a file's attributes can wait until it is opened anyway. */
    bool due = S_ISFIFO(item->mode) ||
               (S_ISREG(item->mode) && !old && (rules->newest->count || rules->compared->count));
    if (due && !item->omission && !attributes_read(walker->arena, parent, name, item) &&
        errno != ENOENT)
        item->omission = OMIT_UNREADABLE;
}

static bool read_target(struct walker *walker, int fd, const char *name, struct item *item)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(fd, name, target, sizeof target);
    if (length >= 0)
        item->target = arena_copy_bytes(walker->arena, target, (size_t)length);
    return length >= 0;
}

static bool examine(struct walker *walker, int fd, const struct inventory_folder *folder,
                    const char *name, struct inventory_node *node)
{
    struct item *item = &node->item;
    *item = (struct item){.path = path_join(walker->arena, folder->item->path, name),
                          .secret = folder->item->secret};
    struct stat status;
    bool stalled = strings_contain(&walker->walk->rules.stalled, item->path);
    if (stalled || fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
        int code = stalled ? ENOTCONN : errno;
        /* Another user's FUSE mount refuses even this, in a folder that is open to us. */
        if (code == ENOENT || fstatat(fd, ".", &status, 0) < 0)
            return false;
        item->mode = S_IFDIR;
        item->omission = code == ENOTCONN ? OMIT_DEAD_MOUNT : OMIT_UNREADABLE;
        return true;
    }
    inventory_describe(walker->walk->survey, item, &status);
    if (S_ISLNK(item->mode) && !read_target(walker, fd, name, item))
        return false;
    struct omit_place place = folder->place;
    look_closer(walker, fd, &status, item, &place);
    if (S_ISDIR(item->mode) && !item->omission) {
        node->folder = arena_alloc(walker->arena, sizeof *node->folder);
        *node->folder = (struct inventory_folder){.item = item, .place = place};
    }
    return true;
}

static bool list_folder(struct walker *walker, struct inventory_folder *folder)
{
    const struct inventory_walk *walk = walker->walk;
    AUTO_CLOSE int fd = safe_path_open(walk->site->reach.root, folder->item->path, O_DIRECTORY);
    if (fd < 0 || !read_names(walker, fd) ||
        !attributes_read(walker->arena, fd, NULL, folder->item))
        return safe_path_vanished();
    struct strings names = {.items = (const char **)(void *)walker->names.bytes,
                            .count = walker->names.length / sizeof *names.items};
    if (names.count)
        qsort((void *)names.items, names.count, sizeof *names.items, by_name);
    omit_enter(walker->arena, &walk->rules, fd, folder->item, &names, &folder->place);
    folder->children = arena_alloc(walker->arena, names.count * sizeof *folder->children);
    EACH (name, &names) {
        /* A folder that changes while it is read can give a name twice. */
        if (name > names.items && strcmp(*name, name[-1]) == 0)
            continue;
        if (examine(walker, fd, folder, *name, &folder->children[folder->count]))
            folder->count++;
        else if (errno != ENOENT && errno != EINVAL)
            return false;
    }
    return true;
}

/* With the mutex held. `code` is 0, or why the folder could not be listed. */
static void finish_folder(struct inventory_walk *walk, struct inventory_folder *folder, int code)
{
    if (code && (code == EMFILE || code == ENFILE || code == ENOMEM || !*folder->item->path)) {
        error_write(walk->error, code, "cannot read %s/%s",
                    walk->site->plan->settings->workspace.files, folder->item->path);
        walk->failed = true;
    } else if (code) {
        folder->item->omission = OMIT_UNREADABLE;
        folder->count = 0;
    }
    walk->items += folder->count;
    for (size_t i = 0; i < folder->count; i++) {
        struct inventory_folder *child = folder->children[i].folder;
        if (child) {
            child->next = walk->waiting;
            walk->waiting = child;
        }
    }
    pthread_cond_broadcast(&walk->changed);
}

/* Lists folders until `limit` items are known. False once there are none left. */
static bool walk_up_to(struct walker *walker, size_t limit)
{
    struct inventory_walk *walk = walker->walk;
    pthread_mutex_lock(&walk->mutex);
    while (!walk->failed && (walk->waiting || walk->busy) && walk->items < limit) {
        struct inventory_folder *folder = walk->waiting;
        if (!folder) {
            pthread_cond_wait(&walk->changed, &walk->mutex);
            continue;
        }
        walk->waiting = folder->next;
        walk->busy++;
        pthread_mutex_unlock(&walk->mutex);
        checkpoint_work_progress(walk->site, "looking through the workspace", 0, 0);
        int code = list_folder(walker, folder) ? 0 : errno;
        pthread_mutex_lock(&walk->mutex);
        walk->busy--;
        finish_folder(walk, folder, code);
    }
    bool more = !walk->failed && walk->waiting;
    pthread_mutex_unlock(&walk->mutex);
    return more;
}

static void *walk_to_the_end(void *walker)
{
    walk_up_to(walker, SIZE_MAX);
    return NULL;
}

static void walk_all(struct inventory_walk *walk)
{
    struct walker walkers[INVENTORY_MAX_THREADS];
    for (size_t i = 0; i < COUNT_OF(walkers); i++)
        walkers[i] = (struct walker){.walk = walk, .arena = &walk->survey->arenas[i]};
    size_t started = 1;
    cpu_set_t cpus;
    if (walk_up_to(walkers, ITEMS_BEFORE_THREADS) && sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        while (started < SMALLER((size_t)CPU_COUNT(&cpus), COUNT_OF(walkers)) &&
               !pthread_create(&walkers[started].thread, NULL, walk_to_the_end, &walkers[started]))
            started++;
    walk_to_the_end(walkers);
    for (size_t i = 0; i < started; i++) {
        if (i)
            pthread_join(walkers[i].thread, NULL);
        buffer_free(&walkers[i].entries);
        buffer_free(&walkers[i].names);
    }
}

/* LISTING_MAX_PATH bounds the depth. */
static void flatten(const struct omit_rules *rules, struct inventory_node *node,
                    struct listing *listing)
{
    listing->items[listing->count++] = &node->item;
    const struct inventory_folder *folder = node->folder;
    if (!folder || node->item.omission)
        return;
    size_t start = listing->count;
    bool all_generated = true;
    for (size_t i = 0; i < folder->count; i++) {
        flatten(rules, &folder->children[i], listing);
        all_generated &= folder->children[i].item.omission == OMIT_GENERATED;
    }
    if (all_generated && omit_whole_folder(rules, &node->item, &folder->place, !folder->count)) {
        node->item.omission = OMIT_GENERATED;
        listing->count = start;
    }
}

bool inventory_workspace(struct checkpoint_work *site, const struct listing *newest,
                         const struct listing *compared, struct inventory *survey,
                         struct error *error)
{
    inventory_free(survey);
    safe_path_forget(&site->reach);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    survey->started_ns = (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;

    struct arena *arena = survey->arenas;
    struct inventory_node *root = arena_alloc(arena, sizeof *root);
    struct stat status;
    if (fstat(site->reach.root, &status) < 0)
        return error_errno(error, "cannot examine %s", site->plan->settings->workspace.files);
    root->item.path = "";
    root->folder = arena_alloc(arena, sizeof *root->folder);
    root->folder->item = &root->item;
    listing_describe(&root->item, &status);
    struct inventory_walk walk = {.site = site,
                                  .survey = survey,
                                  .rules = omit_rules(arena, site, newest, compared),
                                  .mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER,
                                  .waiting = root->folder,
                                  .items = 1,
                                  .error = error};
    walk_all(&walk);
    if (walk.failed)
        return false;
    survey->listing.capacity = walk.items + 1;
    survey->listing.items = arena_alloc(arena, survey->listing.capacity * sizeof(struct item *));
    flatten(&walk.rules, root, &survey->listing);
    omit_over_total(&walk.rules, &survey->listing);
    return true;
}

void inventory_free(struct inventory *survey)
{
    for (size_t i = 0; i < COUNT_OF(survey->arenas); i++)
        arena_free(&survey->arenas[i]);
    survey->listing = (struct listing){0};
}
