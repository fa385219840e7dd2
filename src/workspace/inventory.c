#include "workspace/inventory.h"

#include "base/dirents.h"
#include "base/path.h"
#include "workspace/attributes.h"
#include "workspace/holes.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <time.h>

/* A small workspace is done before more threads would pay. */
enum { ITEMS_BEFORE_THREADS = 1000 };

struct inventory_node {
    struct item item;
    struct inventory_folder *folder; /* NULL unless it is a folder to be listed */
};

struct inventory_folder {
    struct item *item;
    struct omit_context context;
    struct inventory_node *children;
    size_t count;
    struct inventory_folder *next; /* among those that wait */
};

struct inventory_walk {
    struct checkpoint_work *work;
    struct inventory *inventory;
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
    size_t position; /* in the newest checkpoint, after the last file looked up */
};

void inventory_describe(const struct inventory *inventory, struct item *item,
                        const struct stat *status)
{
    listing_describe(item, status);
    /* File times advance in steps: a clock tick, or up to two seconds where they have no
     * fraction. */
    int64_t step_ns = status->st_ctim.tv_nsec ? 20000000 : 2000000000;
    item->recent = S_ISREG(item->mode) && item->ctime_ns >= inventory->started_ns - step_ns;
}

static bool read_names(struct arena *arena, int fd, struct strings *names)
{
    struct dirents entries;
    dirents_start(&entries, fd);
    for (const struct dirent64 *entry; (entry = dirents_next(&entries));)
        strings_add(arena, names, arena_copy(arena, entry->d_name));
    if (entries.failed)
        return false;
    strings_sort(names); /* which drops a name that came twice, from a folder that changed */
    return true;
}

/* The file as the newest checkpoint has it, if nothing of it has changed. */
static const struct item *find_untouched(struct walker *walker, const struct item *item)
{
    const struct listing *newest = &walker->walk->work->newest.listing;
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
                        struct item *item, struct omit_context *context)
{
    const struct omit_rules *rules = &walker->walk->rules;
    const char *name = path_name(item->path);
    const struct item *old = S_ISREG(item->mode) ? find_untouched(walker, item) : NULL;
    if (old) {
        item->spans = old->spans;
        item->attributes = old->attributes;
        item->attributes_length = old->attributes_length;
    } else if (holes_suspected(status)) {
        AUTO_CLOSE int fd =
            openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        holes_read(walker->arena, fd, item);
    }
    omit_item(walker->arena, rules, parent, item, context);
    /* With nothing to compare it with, a file's attributes can wait until it is opened anyway. */
    bool due =
        S_ISFIFO(item->mode) || (S_ISREG(item->mode) && !old &&
                                 (rules->work->newest.listing.count || rules->compared->count));
    if (due && !item->omission && !attributes_read(walker->arena, parent, name, item) &&
        errno != ENOENT)
        item->omission = OMIT_UNREADABLE;
}

static bool read_target(struct walker *walker, int fd, const char *name, struct item *item)
{
    item->target = path_read_link(walker->arena, fd, name);
    return item->target != NULL;
}

static bool examine(struct walker *walker, int fd, const struct inventory_folder *folder,
                    const char *name, struct inventory_node *node)
{
    struct item *item = &node->item;
    *item = (struct item){.path = path_join(walker->arena, folder->item->path, name),
                          .secret = folder->item->secret};
    struct stat status;
    bool stalled = map_get(&walker->walk->rules.stalled, item->path);
    if (stalled || fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
        int code = stalled ? ENOTCONN : errno;
        /* Another user's FUSE mount refuses even this, in a folder that is open to us. */
        if (code == ENOENT || fstatat(fd, ".", &status, 0) < 0)
            return false;
        item->mode = S_IFDIR;
        item->omission = code == ENOTCONN ? OMIT_DEAD_MOUNT : OMIT_UNREADABLE;
        return true;
    }
    inventory_describe(walker->walk->inventory, item, &status);
    if (S_ISLNK(item->mode) && !read_target(walker, fd, name, item))
        return false;
    struct omit_context context = folder->context;
    look_closer(walker, fd, &status, item, &context);
    if (S_ISDIR(item->mode) && !item->omission) {
        node->folder = arena_alloc(walker->arena, sizeof *node->folder);
        *node->folder = (struct inventory_folder){.item = item, .context = context};
    }
    return true;
}

static bool list_folder(struct walker *walker, struct inventory_folder *folder)
{
    const struct inventory_walk *walk = walker->walk;
    AUTO_CLOSE int fd = safe_path_open(walk->work->files.root, folder->item->path, O_DIRECTORY);
    AUTO_ARENA struct arena scratch = {0};
    struct strings names = {0};
    if (fd < 0 || !read_names(&scratch, fd, &names) ||
        !attributes_read(walker->arena, fd, NULL, folder->item))
        return safe_path_vanished();
    omit_enter(walker->arena, &walk->rules, fd, folder->item, &names, &folder->context);
    folder->children = arena_alloc(walker->arena, names.count * sizeof *folder->children);
    EACH (name, &names) {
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
        error_write(walk->error, code, "cannot read %s/%s", walk->work->workspace.files,
                    folder->item->path);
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
        checkpoint_work_progress(walk->work, "looking through the workspace", 0, 0);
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
        walkers[i] = (struct walker){.walk = walk, .arena = &walk->inventory->arenas[i]};
    size_t started = 1;
    cpu_set_t cpus;
    if (walk_up_to(walkers, ITEMS_BEFORE_THREADS) && sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        while (started < SMALLER((size_t)CPU_COUNT(&cpus), COUNT_OF(walkers)) &&
               !pthread_create(&walkers[started].thread, NULL, walk_to_the_end, &walkers[started]))
            started++;
    walk_to_the_end(walkers);
    for (size_t i = 1; i < started; i++)
        pthread_join(walkers[i].thread, NULL);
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
    if (all_generated && omit_whole_folder(rules, &node->item, &folder->context, !folder->count)) {
        node->item.omission = OMIT_GENERATED;
        listing->count = start;
    }
}

bool inventory_workspace(struct checkpoint_work *work, const struct listing *compared,
                         struct inventory *inventory, struct error *error)
{
    inventory_free(inventory);
    safe_path_forget(&work->files);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    inventory->started_ns = listing_time(now);

    struct arena *arena = inventory->arenas;
    struct inventory_node *root = arena_alloc(arena, sizeof *root);
    struct stat status;
    if (fstat(work->files.root, &status) < 0)
        return error_errno(error, "cannot examine %s", work->workspace.files);
    root->item.path = "";
    root->folder = arena_alloc(arena, sizeof *root->folder);
    root->folder->item = &root->item;
    listing_describe(&root->item, &status);
    struct inventory_walk walk = {.work = work,
                                  .inventory = inventory,
                                  .rules = omit_rules(arena, work, compared),
                                  .mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER,
                                  .waiting = root->folder,
                                  .items = 1,
                                  .error = error};
    walk_all(&walk);
    if (walk.failed)
        return false;
    inventory->listing.capacity = walk.items + 1;
    inventory->listing.items =
        arena_alloc(arena, inventory->listing.capacity * sizeof(struct item *));
    flatten(&walk.rules, root, &inventory->listing);
    omit_over_total(&walk.rules, &inventory->listing);
    return true;
}

void inventory_free(struct inventory *inventory)
{
    for (size_t i = 0; i < COUNT_OF(inventory->arenas); i++)
        arena_free(&inventory->arenas[i]);
    inventory->listing = (struct listing){0};
}
