#include "policy/plan/git_copy.h"

#include "base/file.h"
#include "base/line.h"
#include "base/state.h"
#include "formats/scrub.h"
#include "formats/secret.h"
#include "policy/plan/git_merge.h"
#include "policy/plan/mounts.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define COPIES_INSIDE PLAN_OWN_FOLDER "/git"

enum {
    MAX_CONFIG = 4 * 1024 * 1024,
    LOCK_TRIES = 50,
    LOCK_PAUSE_MS = 2,
    STALE_LOCK_SECONDS = 10,
    MAX_NAMED = 3,
    MAX_SHOWN = 200,
};

/* Then the base, a NUL, and the copy as the user last heard of it. */
static const char record_header[] = "qodersbx git config 1\n";

/* Holds the records and the links, and the copies in a folder that sandboxes can write. */
static const char *own_path(struct arena *arena, const struct plan *plan, const char *name)
{
    return arena_format(arena, "%s/git-config/%s", plan->notes->workspace_state, name);
}

static const char *link_path(struct arena *arena, const struct plan *plan, const char *config)
{
    return own_path(arena, plan, arena_format(arena, "%s.link", state_workspace_id(arena, config)));
}

static bool add_link(struct draft *draft, const char *config)
{
    struct strings names = mounts_names_of(draft->arena, draft->plan, config);
    bool is_added = false;
    EACH (name, &names) {
        const struct mount *guard = plan_mount_of(draft->plan, *name);
        if (!guard || !text_equal(guard->path, *name) || !guard->is_guard ||
            guard->access != ACCESS_READ_ONLY)
            continue;
        struct mount linked = *guard;
        linked.link = link_path(draft->arena, draft->plan, config);
        linked.reason = "git inside changes a private copy, and only harmless settings come out";
        mounts_put(draft, linked);
        is_added = true;
    }
    return is_added;
}

void git_copy_add(struct draft *draft)
{
    struct arena *arena = draft->arena;
    struct plan_notes *notes = draft->notes;
    if (!draft->plan->target.mounts_from_outside)
        return;
    EACH (folder, &notes->git_folders) {
        const char *config = path_join(arena, *folder, "config");
        struct stat status;
        if (lstat(config, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
            status.st_mode & S_IWUSR && mounts_can_write(arena, draft->plan, *folder) &&
            !strings_contain(&draft->uneditable, config) && add_link(draft, config))
            strings_add(arena, &notes->git_copies, config);
    }
    if (notes->git_copies.count)
        mounts_put(draft, (struct mount){.kind = MOUNT_BIND,
                                         .path = COPIES_INSIDE,
                                         .source = own_path(arena, draft->plan, "copies"),
                                         .is_folder = true,
                                         .reason = "private copies of git's configuration"});
}

/* Waits for a git that is writing the file. One that was killed has left its lock for good. */
static bool await_unlocked(struct arena *arena, const char *path, bool removes_stale)
{
    const char *lock = arena_format(arena, "%s.lock", path);
    struct stat status;
    struct error ignored;
    for (int i = 0; i < LOCK_TRIES; i++) {
        if (lstat(lock, &status) < 0)
            return true;
        if (time(NULL) - status.st_ctime > STALE_LOCK_SECONDS)
            return !removes_stale || file_remove_tree(AT_FDCWD, lock, &ignored);
        poll(NULL, 0, LOCK_PAUSE_MS);
    }
    return false;
}

static bool overwrite(int fd, const char *text, size_t old_length)
{
    /* Blank lines keep the old end from showing until it is cut off. */
    AUTO_BUFFER struct buffer padded = {0};
    buffer_add_text(&padded, text);
    while (padded.length < old_length)
        buffer_add_char(&padded, '\n');
    return lseek(fd, 0, SEEK_SET) == 0 && file_write_all(fd, padded.bytes, padded.length) &&
           ftruncate(fd, (off_t)strlen(text)) == 0;
}

/* In place: a command could swap a new file before its rename, and a rename would drop the guard.
 */
static bool write_host(struct arena *arena, const char *config, const char *old, const char *text)
{
    if (!await_unlocked(arena, config, false)) {
        errno = EAGAIN;
        return false;
    }
    AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, config, O_RDWR | O_NONBLOCK | O_NOCTTY);
    AUTO_BUFFER struct buffer present = {0};
    if (fd < 0 || !file_read_fd(fd, MAX_CONFIG, &present))
        return false;
    errno = EAGAIN;
    if (present.length != strlen(old) || !text_equal(buffer_text(&present), old))
        return false;
    if (overwrite(fd, text, present.length))
        return true;
    int failure = errno;
    overwrite(fd, old, 0);
    errno = failure;
    return false;
}

/* As git does it. Whatever a command has put in the way is removed. The mode, which git keeps,
 * leaves the writing to programs that know the format. */
static bool write_copy(struct arena *arena, const char *path, const char *text)
{
    const char *lock = arena_format(arena, "%s.lock", path);
    struct error ignored;
    file_remove_tree(AT_FDCWD, lock, &ignored);
    AUTO_CLOSE int fd = open(lock, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    return fd >= 0 && file_write_all(fd, text, strlen(text)) &&
           (rename(lock, path) == 0 ||
            (file_remove_tree(AT_FDCWD, path, &ignored) && rename(lock, path) == 0));
}

/* The command that does the same on the host. */
static const char *command_for(struct arena *arena, const struct plan *plan, const char *config,
                               const char *name, const char *value)
{
    const char *file = workspace_short_name(&plan->settings->workspace, config);
    struct strings words = {0};
    STRINGS_ADD(arena, &words, "git", "config");
    if (!text_equal(file, ".git/config"))
        STRINGS_ADD(arena, &words, "--file", file);
    if (!value)
        STRINGS_ADD(arena, &words, "--unset-all", name);
    else
        STRINGS_ADD(arena, &words, name, value);
    const char *command = strings_quote(arena, &words);
    const char *setting = arena_format(arena, "%s = %s", name, value ? value : "");
    if (strlen(command) <= MAX_SHOWN && text_equal(scrub_config(arena, setting), setting))
        return command;
    return arena_format(arena, "git config %.*s VALUE", MAX_SHOWN,
                        secret_has_shape(name) ? "NAME" : text_quote(arena, name));
}

static void tell_of_remotes(struct arena *arena, const struct plan *plan,
                            const struct git_merged *merged)
{
    struct strings remotes = {0};
    EACH (remote, &merged->remotes)
        strings_add(arena, &remotes,
                    arena_format(arena, "%s (%s)", *remote,
                                 gitconfig_get(&merged->copy,
                                               arena_format(arena, "remote.%s.url", *remote))));
    if (remotes.count)
        plan_keep_line(plan, arena_format(arena, "git on the host has the new remote %s too",
                                          explain_some(arena, remotes, MAX_NAMED)));
}

static void tell_of_kept(struct arena *arena, const struct plan *plan, const char *config,
                         const struct git_merged *merged, const char *told)
{
    struct strings fresh = git_merge_differences(arena, told, merged->texts.copy);
    struct strings commands = {0};
    size_t count = 0;
    EACH (name, &merged->kept)
        if (strings_search(&fresh, *name) && ++count <= MAX_NAMED)
            strings_add(
                arena, &commands,
                command_for(arena, plan, config, *name, gitconfig_get(&merged->copy, *name)));
    if (count)
        plan_keep_line(
            plan,
            arena_format(arena,
                         "%zu of git's settings changed only inside, since the host takes none "
                         "that could make it run code; if you trust the change, run there: %s%s",
                         count, strings_join(arena, &commands, "; "),
                         count > MAX_NAMED ? "; # and more" : ""));
}

struct copy_record {
    const char *path;
    const char *base; /* NULL if there is no record */
    const char *told;
};

static struct copy_record read_record(struct arena *arena, const char *path)
{
    size_t length = 0;
    const char *text = file_read(arena, path, 3 * (size_t)MAX_CONFIG, &length);
    const char *base = text && strlen(text) < length ? text_after(text, record_header) : NULL;
    return (struct copy_record){path, base, base ? base + strlen(base) + 1 : ""};
}

static bool write_record(const struct copy_record *record, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    buffer_add_text(&bytes, record_header);
    buffer_add(&bytes, record->base, strlen(record->base) + 1);
    buffer_add_text(&bytes, record->told);
    return file_replace(record->path, bytes.bytes, bytes.length, 0600, error);
}

struct copies {
    struct arena arena;
    const struct plan *plan;
    const char *folder;
    bool tells;
};

static bool merge_one(struct copies *copies, const char *config, struct error *error)
{
    struct arena *arena = &copies->arena;
    const char *name = state_workspace_id(arena, config);
    const char *path = path_join(arena, copies->folder, name);
    struct copy_record old = read_record(arena, own_path(arena, copies->plan, name));
    if (!await_unlocked(arena, path, true) && old.base)
        return true;
    const char *host = file_read_no_links(arena, config, MAX_CONFIG, NULL);
    const char *copy = file_read_no_links(arena, path, MAX_CONFIG, NULL);
    const char *shown = host ? scrub_config(arena, host) : NULL;
    if (!host || (text_equal(shown, old.base) && text_equal(copy, old.told)))
        return true;
    struct git_merge texts = {host, shown, shown};
    if (old.base && copy)
        texts = (struct git_merge){host, old.base, copy};
    struct git_merged merged = git_merge(arena, copies->plan, &texts);
    if (!text_equal(merged.texts.host, host) && !write_host(arena, config, host, merged.texts.host))
        return error_errno(error, "cannot bring git's new settings into %s", config);
    if (!text_equal(merged.texts.copy, copy) && !write_copy(arena, path, merged.texts.copy))
        return error_errno(error, "cannot write the private copy of %s", config);
    tell_of_remotes(arena, copies->plan, &merged);
    if (copies->tells)
        tell_of_kept(arena, copies->plan, config, &merged, old.told);
    struct copy_record new = {old.path, merged.texts.base,
                              copies->tells ? merged.texts.copy : old.told};
    return (text_equal(new.base, old.base) && text_equal(new.told, old.told)) ||
           write_record(&new, error);
}

bool plan_merge_git_copies(const struct plan *plan, bool tells, struct error *error)
{
    if (!plan->notes->git_copies.count)
        return true;
    AUTO_ARENA struct arena arena = {0};
    struct copies copies = {
        .plan = plan, .folder = own_path(&arena, plan, "copies"), .tells = tells};
    if (!state_make_folder(copies.folder, error))
        return false;
    /* On the folder above, which no sandbox can lock. */
    AUTO_CLOSE int lock = state_lock_folder(path_parent(&arena, copies.folder), error);
    if (lock < 0)
        return false;
    bool merged = true;
    EACH (config, &plan->notes->git_copies) {
        merged &= merge_one(&copies, *config, error);
        arena_free(&copies.arena);
    }
    return merged;
}

bool git_copy_prepare(struct arena *arena, const struct plan *plan, struct error *error)
{
    if (!plan->notes->git_copies.count)
        return true;
    bool merged = plan_merge_git_copies(plan, true, error);
    EACH (config, &plan->notes->git_copies) {
        const char *name = state_workspace_id(arena, *config);
        const char *link = link_path(arena, plan, *config);
        /* A copy that is behind will do, and the review says why it is. */
        if (!merged && !path_has_entry(arena, own_path(arena, plan, "copies"), name))
            return false;
        if (symlink(path_join(arena, COPIES_INSIDE, name), link) < 0 && errno != EEXIST)
            return error_errno(error, "cannot create %s", link);
    }
    return true;
}
