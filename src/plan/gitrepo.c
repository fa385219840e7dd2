#include "plan/gitrepo.h"

#include "plan/gitbytes.h"
#include "plan/gitconfig.h"
#include "plan/gitindex.h"
#include "util/file.h"
#include "util/path.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_CONFIG = 4 * 1024 * 1024, MAX_LISTED_BYTES = 512 * 1024 * 1024 };

static bool holds(struct arena *arena, const char *folder, const char *name)
{
    struct stat status;
    return lstat(path_join(arena, folder, name), &status) == 0;
}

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
    if (text_equal(path_name(parent), "worktrees") && holds(arena, folder, "gitdir"))
        repo->common = path_parent(arena, parent);
    return holds(arena, repo->common, "HEAD") && holds(arena, repo->common, "objects");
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

bool gitrepo_points_back(struct arena *arena, const struct gitrepo *repo)
{
    const char *folder = repo->git_folder;
    const char *own = path_join(arena, repo->top, ".git");
    if (text_equal(folder, own))
        return true;
    if (!text_equal(folder, repo->common))
        return leads_to(arena, gitrepo_read_pointer(arena, path_join(arena, folder, "gitdir"), ""),
                        own);
    /* A sparse checkout moves the key to the first of these files. */
    const char *top = config_value(arena, folder, "config.worktree", "core.worktree");
    top = top ? top : config_value(arena, folder, "config", "core.worktree");
    return top && leads_to(arena, path_join(arena, folder, top), repo->top);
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

/* For anything that starts with a string. */
static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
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
    if (paths->count)
        qsort(paths->items, paths->count, sizeof *paths->items, compare_names);
    return is_read && list.bytes <= MAX_LISTED_BYTES;
}

struct query_cursor {
    const struct gitrepo_query *first;
    const struct gitrepo_query *next;
    const struct gitrepo_query *end;
};

/* Both lists are sorted, so the cursor seldom has far to go. */
static void answer_entry(void *context, const struct gitindex_entry *entry)
{
    struct query_cursor *cursor = context;
    while (cursor->next > cursor->first && strcmp(cursor->next[-1].name, entry->name) >= 0)
        cursor->next--;
    for (int order;
         cursor->next < cursor->end && (order = strcmp(cursor->next->name, entry->name)) <= 0;
         cursor->next++)
        *cursor->next->is_tracked |= order == 0 && entry->has_content;
}

void gitrepo_answer(struct arena *arena, const struct gitrepo *repo, struct gitrepo_query *queries,
                    size_t count)
{
    if (!count)
        return;
    qsort(queries, count, sizeof *queries, compare_names);
    struct query_cursor cursor = {queries, queries, queries + count};
    struct gitindex_visitor visitor = {answer_entry, &cursor, queries[count - 1].name};
    if (!gitindex_walk(repo->git_folder, gitrepo_hash_size(arena, repo), &visitor))
        for (size_t i = 0; i < count; i++)
            *queries[i].is_tracked = false;
}
