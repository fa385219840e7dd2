#include "workspace/journal.h"

#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "qodersbx journal 1"

struct journal journal_new(int root, const char *file)
{
    return (struct journal){
        .file = file, .paths = safe_path_start(root), .spares = safe_path_start(root)};
}

void journal_close(struct journal *journal)
{
    safe_path_end(&journal->paths);
    safe_path_end(&journal->spares);
    arena_free(&journal->arena);
}

static const char *done_file(struct journal *journal)
{
    return arena_format(&journal->arena, "%s.done", journal->file);
}

/* A step is three texts, each with a NUL after it: its numbers, its path and its spare. */
bool journal_write(const struct journal *journal, struct error *error)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_add(&out, MAGIC, sizeof MAGIC);
    EACH (step, &journal->steps) {
        const struct item *item = &step->item;
        buffer_format(&out, "%c %o %o %" PRIu64 " %" PRIu64 " %" PRId64, step->kind,
                      step->final_mode, item->mode, item->inode, item->size, item->mtime_ns);
        buffer_add_char(&out, '\0');
        buffer_add(&out, step->path, strlen(step->path) + 1);
        buffer_add(&out, step->spare, strlen(step->spare) + 1);
    }
    return file_replace(journal->file, out.bytes, out.length, 0600, error);
}

static bool parse(struct journal *journal, char *at, const char *end)
{
    if (strcmp(at, MAGIC) != 0)
        return false;
    for (at += sizeof MAGIC; at < end && *at; at += strlen(at) + 1) {
        struct journal_step step = {.kind = (enum step_kind)at[0]};
        step.final_mode = (uint32_t)strtoul(at + 1, &at, 8);
        step.item.mode = (uint32_t)strtoul(at, &at, 8);
        step.item.inode = strtoull(at, &at, 10);
        step.item.size = strtoull(at, &at, 10);
        step.item.mtime_ns = strtoll(at, &at, 10);
        if (*at || ++at >= end)
            return false;
        step.path = at;
        if ((at += strlen(at) + 1) >= end)
            return false;
        step.spare = at;
        PUSH(&journal->arena, &journal->steps, step);
    }
    return at == end;
}

static bool move(struct safe_path *from, const char *old, struct safe_path *to, const char *new)
{
    int source = safe_path_parent(from, old);
    int target = source < 0 ? -1 : safe_path_parent(to, new);
    if (target < 0)
        return false;
    if (renameat2(source, path_name(old), target, path_name(new), RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    /* NFS and some others lack the flag. */
    struct stat status;
    if (!safe_path_examine(to, new, &status))
        return renameat(source, path_name(old), target, path_name(new)) == 0;
    errno = EEXIST;
    return false;
}

/* The folder that was last used may be the one that has just moved. */
static void forget_if_held(struct journal *journal, const struct journal_step *step)
{
    if (text_starts_with(buffer_text(&journal->paths.parent_path), step->path))
        safe_path_forget(&journal->paths);
}

bool journal_take_step(struct journal *journal, const struct journal_step *step)
{
    forget_if_held(journal, step);
    return step->kind == STEP_SET_ASIDE
               ? move(&journal->paths, step->path, &journal->spares, step->spare)
               : move(&journal->spares, step->spare, &journal->paths, step->path);
}

bool journal_matches(struct safe_path *files, const char *path, const struct item *item)
{
    struct stat status;
    if (!safe_path_examine(files, path, &status) ||
        (status.st_mode & S_IFMT) != (item->mode & S_IFMT))
        return false;
    return (!item->inode || status.st_ino == item->inode) &&
           (!S_ISREG(item->mode) || ((uint64_t)status.st_size == item->size &&
                                     listing_time(status.st_mtim) == item->mtime_ns));
}

/* Never recursive: what has appeared in a folder is not ours to delete. */
static bool remove_entry(struct safe_path *files, const char *path)
{
    int parent = safe_path_parent(files, path);
    return (parent >= 0 &&
            (unlinkat(parent, path_name(path), 0) == 0 ||
             (errno == EISDIR && !unlinkat(parent, path_name(path), AT_REMOVEDIR)))) ||
           safe_path_vanished() || errno == ENOTEMPTY;
}

static bool take_back(struct journal *journal, const struct journal_step *step)
{
    struct stat status;
    forget_if_held(journal, step);
    if (step->kind == STEP_SET_ASIDE)
        return !safe_path_examine(&journal->spares, step->spare, &status) ||
               move(&journal->spares, step->spare, &journal->paths, step->path) ||
               safe_path_vanished() || errno == EEXIST;
    /* With the old file cleaned away, the new one is better than none. */
    if (step->kind == STEP_REPLACE && step > journal->steps.items &&
        !safe_path_examine(&journal->spares, step[-1].spare, &status))
        return true;
    return !journal_matches(&journal->paths, step->path, &step->item) ||
           remove_entry(&journal->paths, step->path);
}

static bool set_mode(struct journal *journal, const struct journal_step *step, bool committed)
{
    mode_t mode = committed ? step->final_mode : step->item.mode;
    return !mode || (!committed && !journal_matches(&journal->paths, step->path, &step->item)) ||
           safe_path_set_mode(&journal->paths, step->path, mode) || safe_path_vanished();
}

bool journal_commit(struct journal *journal, struct error *error)
{
    return rename(journal->file, done_file(journal)) == 0 ||
           error_errno(error, "cannot rename %s", journal->file);
}

bool journal_finish(struct journal *journal, bool committed, struct error *error)
{
    for (size_t i = journal->steps.count; !committed && i--;) {
        const struct journal_step *step = &journal->steps.items[i];
        if (journal_is_move(step) && !take_back(journal, step))
            return error_errno(error, "cannot put %s back", step->path);
    }
    for (size_t i = journal->steps.count; i--;) {
        const struct journal_step *step = &journal->steps.items[i];
        struct stat status;
        bool used_up = committed && (step->kind == STEP_PLACE || step->kind == STEP_REPLACE);
        if (*step->spare && !used_up && !remove_entry(&journal->spares, step->spare) &&
            safe_path_examine(&journal->spares, step->spare, &status))
            return error_errno(error, "cannot remove %s", step->spare);
    }
    /* From the inside out, since a mode can shut us out; as it has, if this was done before. */
    for (size_t i = journal->steps.count; i--;) {
        const struct journal_step *step = &journal->steps.items[i];
        if (step->kind == STEP_MODE && !set_mode(journal, step, committed) && errno != EACCES)
            return error_errno(error, "cannot set the mode of %s", *step->path ? step->path : ".");
    }
    const char *file = committed ? done_file(journal) : journal->file;
    return unlink(file) == 0 || errno == ENOENT || error_errno(error, "cannot remove %s", file);
}

bool journal_exists(const char *file)
{
    AUTO_JOURNAL struct journal journal = journal_new(-1, file);
    return access(file, F_OK) == 0 || access(done_file(&journal), F_OK) == 0;
}

bool journal_recover(int root, const char *file, struct error *error)
{
    AUTO_JOURNAL struct journal journal = journal_new(root, file);
    bool committed = access(done_file(&journal), F_OK) == 0;
    const char *path = committed ? done_file(&journal) : file;
    size_t length;
    char *text = file_read(&journal.arena, path, SIZE_MAX / 4, &length);
    if (!text)
        return error_errno(error, "cannot read %s", path);
    if (!parse(&journal, text, text + length))
        return error_set(error, "%s is damaged; remove it", path);
    return journal_finish(&journal, committed, error);
}
