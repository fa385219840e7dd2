#include "formats/gitrepo.h"

#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "formats/gitbytes.h"
#include "formats/gitconfig.h"
#include "formats/gitindex.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_CONFIG = 4 * 1024 * 1024, MAX_LISTED_BYTES = 512 * 1024 * 1024 };

const char *gitrepo_read_pointer(struct arena *arena, const char *file, const char *prefix)
{
    const char *text = file_read_no_links(arena, file, PATH_MAX, NULL);
    text = text ? text_after(text, prefix) : NULL;
    if (!text)
        return NULL;
    text = arena_copy_bytes(arena, text, strcspn(text, "\r\n"));
    return path_join(arena, path_parent(arena, file), text);
}

bool gitrepo_open(struct arena *arena, const char *top, struct gitrepo *repo)
{
    const char *own = path_join(arena, top, ".git");
    const char *pointer = gitrepo_read_pointer(arena, own, "gitdir: ");
    const char *folder = path_real(arena, pointer ? pointer : own);
    if (!folder)
        return false;
    *repo = (struct gitrepo){.top = top, .git_folder = folder, .common = folder};
    /* Not from its commondir file: a command that can write the folder could forge that. */
    const char *parent = path_parent(arena, folder);
    if (text_equal(path_name(parent), "worktrees") && path_has_entry(arena, folder, "gitdir"))
        repo->common = path_parent(arena, parent);
    return path_has_entry(arena, repo->common, "HEAD") &&
           path_has_entry(arena, repo->common, "objects");
}

bool gitrepo_find(struct arena *arena, const char *folder, struct gitrepo *repo)
{
    for (const char *top = folder;; top = path_parent(arena, top)) {
        struct stat status;
        if (lstat(path_join(arena, top, ".git"), &status) == 0 &&
            (top == folder || status.st_uid == geteuid()) && gitrepo_open(arena, top, repo))
            return true;
        if (!top[1])
            return false;
    }
}

static const char *config_value(struct arena *arena, const char *folder, const char *file,
                                const char *name)
{
    const char *text = file_read_no_links(arena, path_join(arena, folder, file), MAX_CONFIG, NULL);
    struct gitconfig config = gitconfig_parse(arena, text ? text : "");
    return gitconfig_get(&config, name);
}

size_t gitrepo_hash_size(struct arena *arena, const struct gitrepo *repo)
{
    const char *format = config_value(arena, repo->common, "config", "extensions.objectformat");
    return text_equal(format, "sha256") ? GIT_SHA256_SIZE : GIT_SHA1_SIZE;
}

static bool leads_to(struct arena *arena, const char *path, const char *real)
{
    return path && text_equal(path_real(arena, path), real);
}

static const char *named_top(struct arena *arena, const char *folder)
{
    /* A sparse checkout moves the key to the first of these files. */
    const char *top = config_value(arena, folder, "config.worktree", "core.worktree");
    return top ? top : config_value(arena, folder, "config", "core.worktree");
}

const char *gitrepo_main_top(struct arena *arena, const char *common)
{
    const char *top = named_top(arena, common);
    if (top)
        return path_clean(arena, path_join(arena, common, top));
    return text_equal(path_name(common), ".git") ? path_parent(arena, common) : NULL;
}

struct recognition {
    int top;
    bool is_known;
};

/* No command can set the time of a change, and to move or link a file resets it. Only files at the
 * top count, since one further down can be moved along with its folder. */
static void recognise_entry(void *context, const struct gitindex_entry *entry)
{
    struct recognition *recognition = context;
    struct stat status;
    if (!recognition->is_known && !strchr(entry->name, '/') &&
        fstatat(recognition->top, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        recognition->is_known = S_ISREG(status.st_mode) && status.st_nlink == 1 &&
                                (uint32_t)status.st_ino == entry->inode &&
                                (uint32_t)status.st_ctim.tv_sec == entry->changed_seconds &&
                                (uint32_t)status.st_ctim.tv_nsec == entry->changed_nanoseconds;
}

static bool index_knows_top(struct arena *arena, const struct gitrepo *repo)
{
    AUTO_CLOSE int top = file_open_no_links(AT_FDCWD, repo->top, O_PATH | O_DIRECTORY);
    struct recognition recognition = {.top = top};
    gitindex_walk(repo->git_folder, gitrepo_hash_size(arena, repo),
                  &(struct gitindex_visitor){recognise_entry, &recognition, NULL});
    return recognition.is_known;
}

/* It holds for one .git file, as that is now. */
static bool has_note(struct arena *arena, const struct gitrepo *repo, struct gitrepo_note *note)
{
    struct stat status = {0};
    (void)!lstat(path_join(arena, repo->top, ".git"), &status);
    note->path = path_join(arena, state_workspace_folder(arena, repo->top), "git-folder");
    note->text = arena_format(arena, "qodersbx git-folder 1\n%llu %lld.%09ld %s\n",
                              (unsigned long long)status.st_ino, (long long)status.st_ctim.tv_sec,
                              status.st_ctim.tv_nsec, repo->git_folder);
    return text_equal(file_read(arena, note->path, 2 * (size_t)PATH_MAX, NULL), note->text);
}

bool gitrepo_note_due(struct arena *arena, const struct gitrepo *repo, struct gitrepo_note *note)
{
    return text_equal(repo->git_folder, repo->common) && !named_top(arena, repo->git_folder) &&
           !has_note(arena, repo, note) && index_knows_top(arena, repo);
}

bool gitrepo_points_back(struct arena *arena, const struct gitrepo *repo)
{
    const char *folder = repo->git_folder;
    const char *own = path_join(arena, repo->top, ".git");
    if (text_equal(folder, own))
        return true;
    if (!text_equal(folder, repo->common))
        return leads_to(arena, gitrepo_read_pointer(arena, path_join(arena, folder, "gitdir"), ""),
                        own);
    const char *top = named_top(arena, folder);
    if (top)
        return leads_to(arena, path_join(arena, folder, top), repo->top);
    struct gitrepo_note note;
    return has_note(arena, repo, &note) || index_knows_top(arena, repo);
}

struct tracked_list {
    struct arena *arena;
    const char *prefix;
    struct strings *paths;
    size_t bytes;
};

static void list_entry(void *context, const struct gitindex_entry *entry)
{
    struct tracked_list *list = context;
    bool covers = S_ISDIR(entry->mode) && text_starts_with(list->prefix, entry->name);
    if ((!covers && !text_starts_with(entry->name, list->prefix)) || list->bytes > MAX_LISTED_BYTES)
        return;
    list->bytes += strlen(entry->name);
    /* A file in conflict has up to three entries. */
    if (!list->paths->count || !text_equal(list->paths->items[list->paths->count - 1], entry->name))
        strings_add(list->arena, list->paths, arena_copy(list->arena, entry->name));
}

bool gitrepo_list_tracked(struct arena *arena, const struct gitrepo *repo, const char *folder,
                          struct strings *paths)
{
    *paths = (struct strings){0};
    struct tracked_list list = {arena, *folder ? arena_format(arena, "%s/", folder) : "", paths, 0};
    /* In ASCII, a zero follows the slash. */
    struct gitindex_visitor visitor = {list_entry, &list,
                                       *folder ? arena_format(arena, "%s0", folder) : NULL};
    bool is_read = gitindex_walk(repo->git_folder, gitrepo_hash_size(arena, repo), &visitor);
    strings_sort(paths);
    return is_read && list.bytes <= MAX_LISTED_BYTES;
}
