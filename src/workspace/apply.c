#include "workspace/apply.h"

#include "base/dirents.h"
#include "base/path.h"
#include "workspace/attributes.h"
#include "workspace/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#define SPARE_PREFIX ".qodersbx-undo-"

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

struct applier {
    const struct changes *changes;
    const struct apply_source *source;
    struct journal *journal;
    struct arena *arena;
    const char **drafts;  /* of each change */
    const char **folders; /* for the spares under each change */
    uint64_t stamp;       /* makes the spare names ours */
    sigset_t held;
};

const char *apply_path(const struct change *change)
{
    return (change->wanted ? change->wanted : change->present)->path;
}

static int by_path(const void *a, const void *b)
{
    return listing_order(apply_path(a), apply_path(b));
}

static struct change *find(const struct changes *changes, const char *path)
{
    const struct change key = {.wanted = &(struct item){.path = path}};
    return bsearch(&key, changes->items, changes->count, sizeof key, by_path);
}

static bool stays(const struct change *change)
{
    return !change || (listing_is_folder(change->wanted) && listing_is_folder(change->present));
}

/* Planning. */

static const char *spare_in(const struct applier *applier, const char *folder)
{
    return arena_format(applier->arena, "%s%s" SPARE_PREFIX "%" PRIx64 "-%zu", folder,
                        *folder ? "/" : "", applier->stamp, applier->journal->steps.count);
}

/* Beside the path, and so on its mount. The spares of a whole tree that comes or goes get a folder
 * of their own beside it, since a folder that has once held many names stays large. */
static const char *choose_spare(struct applier *applier, const struct change *change)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct change *top = NULL;
    const char *folder = listing_parent(&scratch, apply_path(change));
    for (const struct change *outer; *folder && !stays(outer = find(applier->changes, folder));
         folder = listing_parent(&scratch, folder))
        top = outer;
    if (!top)
        return spare_in(applier, folder);
    const char **own = &applier->folders[top - applier->changes->items];
    if (!*own) {
        *own = spare_in(applier, folder);
        PUSH(applier->arena, &applier->journal->steps,
             (struct journal_step){STEP_MAKE_FOLDER, apply_path(top), .spare = *own});
    }
    return spare_in(applier, *own);
}

static void add_move(struct applier *applier, struct change *change, enum step_kind kind)
{
    const char *spare = choose_spare(applier, change);
    if (kind != STEP_SET_ASIDE)
        applier->drafts[change - applier->changes->items] = spare;
    PUSH(applier->arena, &applier->journal->steps,
         (struct journal_step){kind, apply_path(change), spare, .change = change});
}

static void add_mode(struct applier *applier, const char *path)
{
    struct change *change = find(applier->changes, path);
    struct journal_step step = {STEP_MODE, path, .spare = "", .change = change};
    AUTO_CLOSE int fd = safe_path_open(applier->journal->paths.root, path, O_PATH | O_DIRECTORY);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0)
        step.item = (struct item){.mode = status.st_mode, .inode = status.st_ino};
    if (!change)
        step.final_mode = step.item.mode;
    else if (listing_is_folder(change->wanted))
        step.final_mode = attributes_mode(change->wanted, change->present);
    bool shuts_us_out =
        step.item.mode && status.st_uid == geteuid() && (step.item.mode & S_IRWXU) != S_IRWXU;
    if (shuts_us_out || (change && step.final_mode))
        PUSH(applier->arena, &applier->journal->steps, step);
}

static void plan_modes(struct applier *applier)
{
    struct strings folders = {0};
    EACH (change, applier->changes) {
        strings_add(applier->arena, &folders, listing_parent(applier->arena, apply_path(change)));
        if (listing_is_folder(change->wanted) || listing_is_folder(change->present))
            strings_add(applier->arena, &folders, apply_path(change));
    }
    strings_sort(&folders); /* each before those in it */
    EACH (folder, &folders)
        add_mode(applier, *folder);
}

/* A file that is replaced makes way only at the last moment. */
static bool goes_first(const struct change *change)
{
    return change->present && (!change->wanted || listing_is_folder(change->wanted) !=
                                                      listing_is_folder(change->present));
}

static void plan_moves(struct applier *applier)
{
    for (size_t i = applier->changes->count; i--;)
        if (goes_first(&applier->changes->items[i]))
            add_move(applier, &applier->changes->items[i], STEP_SET_ASIDE);
    EACH (change, applier->changes) {
        if (!change->wanted || stays(change))
            continue;
        bool replaces = change->present && !goes_first(change);
        if (replaces)
            add_move(applier, change, STEP_SET_ASIDE);
        add_move(applier, change, replaces ? STEP_REPLACE : STEP_PLACE);
    }
}

/* Staging. */

static bool link_draft(struct applier *applier, const struct change *change, int parent,
                       const char *name)
{
    const struct change *other = find(applier->changes, change->same_as);
    const char *path = other ? applier->drafts[other - applier->changes->items] : change->same_as;
    int folder = path ? safe_path_parent(&applier->journal->paths, path) : -1;
    return folder >= 0 && linkat(folder, path_name(path), parent, name, 0) == 0;
}

static bool stage(struct applier *applier, struct journal_step *step, struct error *error)
{
    struct journal *journal = applier->journal;
    struct change *change = step->change;
    if (step->kind == STEP_MODE && step->item.mode && (step->item.mode & S_IRWXU) != S_IRWXU)
        safe_path_set_mode(&journal->paths, step->path, step->item.mode | S_IRWXU);
    if (step->kind == STEP_MODE || step->kind == STEP_SET_ASIDE)
        return true;
    int parent = safe_path_parent(&journal->spares, step->spare);
    const char *name = path_name(step->spare);
    struct stat status;
    if (!change)
        return mkdirat(parent, name, S_IRWXU) == 0 ||
               error_errno(error, "cannot make a folder beside %s", step->path);
    if (parent >= 0 && !(change->same_as && link_draft(applier, change, parent, name)) &&
        !staging_make(applier->source, change, parent, name, error))
        return false;
    if (!safe_path_examine(&journal->spares, step->spare, &status))
        return error_errno(error, "cannot write %s", step->path);
    listing_describe(&step->item, &status);
    step->item.inode = status.st_ino;
    return true;
}

static bool is_asked_to_stop(const struct applier *applier)
{
    sigset_t pending;
    sigpending(&pending);
    sigandset(&pending, &pending, &applier->held);
    return !sigisemptyset(&pending);
}

static bool stage_all(struct applier *applier, struct error *error)
{
    struct journal *journal = applier->journal;
    for (size_t i = 0; i < journal->steps.count; i++) {
        if (!stage(applier, &journal->steps.items[i], error))
            return false;
        if (is_asked_to_stop(applier))
            return error_set(error, "interrupted");
        applier->source->progress(applier->source->context, i, journal->steps.count);
    }
    return true;
}

/* Putting in place. */

static bool is_empty(int parent, const char *name)
{
    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct dirents entries;
    dirents_start(&entries, fd);
    return !dirents_next(&entries) && !entries.failed;
}

/* Asked once it is set aside, when nobody can change it by its name any more. */
static bool is_as_seen(struct safe_path *files, const char *spare, const struct item *present)
{
    if (!journal_matches(files, spare, present))
        return false;
    int parent = safe_path_parent(files, spare);
    if (!S_ISLNK(present->mode))
        return !S_ISDIR(present->mode) || is_empty(parent, path_name(spare));
    char target[PATH_MAX + 1] = "";
    return readlinkat(parent, path_name(spare), target, PATH_MAX) >= 0 &&
           text_equal(target, present->target);
}

static bool take_step(struct journal *journal, const struct journal_step *step, struct error *error)
{
    const struct change *change = step->change;
    bool sets_aside = step->kind == STEP_SET_ASIDE;
    /* A draft may have been changed too, as by a formatter that watches the folder. */
    if (sets_aside || journal_matches(&journal->spares, step->spare, &step->item)) {
        bool moved = journal_take_step(journal, step);
        if (moved && (!sets_aside || is_as_seen(&journal->spares, step->spare, change->present)))
            return true;
        if (!moved && !safe_path_vanished() && errno != EEXIST)
            return error_errno(error, "cannot %s %s", change->wanted ? "write" : "remove",
                               step->path);
    }
    return error_set(error, "something else has just changed %s", step->path);
}

static bool place_all(struct journal *journal, struct error *error)
{
    EACH (step, &journal->steps)
        if (journal_is_move(step) && !take_step(journal, step, error))
            return false;
    return true;
}

/* The folders that stay get their attributes in place. Nothing could take that back, so it comes
 * after the commit, and so does the mode that goes with an ACL. */
static void finish_folders(struct journal *journal)
{
    EACH (step, &journal->steps) {
        struct change *change = step->change;
        if (step->kind != STEP_MODE || !change || !step->final_mode)
            continue;
        AUTO_CLOSE int fd = safe_path_open(journal->paths.root, step->path, O_PATH | O_DIRECTORY);
        struct stat status;
        if (fd >= 0 && stays(change))
            staging_set_attributes(fd, change, ALLPERMS);
        /* What could not be set has left the folder narrower, and it must stay so. */
        if (change->shortfall && fd >= 0 && fstat(fd, &status) == 0)
            step->final_mode &= status.st_mode;
    }
}

static enum apply_result apply_planned(struct applier *applier, struct error *error)
{
    struct journal *journal = applier->journal;
    bool committed = journal_write(journal, error) && stage_all(applier, error) &&
                     journal_write(journal, error) && place_all(journal, error) &&
                     journal_commit(journal, error);
    if (committed)
        finish_folders(journal);
    struct error later;
    if (journal_finish(journal, committed, committed ? error : &later))
        return committed ? APPLY_DONE : APPLY_NOTHING_CHANGED;
    if (!committed)
        error_append(error, "%s", later.text);
    return APPLY_UNFINISHED;
}

enum apply_result apply_changes(int root, const struct changes *changes,
                                const struct apply_source *source, const char *journal_file,
                                struct error *error)
{
    AUTO_JOURNAL struct journal journal = journal_new(root, journal_file);
    if (changes->count)
        qsort(changes->items, changes->count, sizeof *changes->items, by_path);
    struct applier applier = {
        .changes = changes,
        .source = source,
        .journal = &journal,
        .arena = &journal.arena,
        .drafts = arena_alloc(&journal.arena, (changes->count + 1) * sizeof(char *)),
        .folders = arena_alloc(&journal.arena, (changes->count + 1) * sizeof(char *)),
        .stamp = (uint64_t)time(NULL) << 24 | (uint64_t)getpid()};
    plan_modes(&applier);
    plan_moves(&applier);

    sigemptyset(&applier.held);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        struct sigaction action;
        if (sigaction(stop_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&applier.held, stop_signals[i]);
    }
    sigset_t before;
    sigprocmask(SIG_BLOCK, &applier.held, &before);
    enum apply_result result = apply_planned(&applier, error);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
}
