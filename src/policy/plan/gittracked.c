#include "policy/plan/gittracked.h"

#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "formats/gitindex.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LONG_PASS = 2000 /* entries */ };

struct cursor {
    const struct gittracked_query *first;
    const struct gittracked_query *next;
    const struct gittracked_query *end;
    size_t entries;
};

/* Both lists are sorted, so the cursor seldom has far to go. */
static void answer_entry(void *context, const struct gitindex_entry *entry)
{
    struct cursor *cursor = context;
    cursor->entries++;
    while (cursor->next > cursor->first && strcmp(cursor->next[-1].name, entry->name) >= 0)
        cursor->next--;
    for (int order;
         cursor->next < cursor->end && (order = strcmp(cursor->next->name, entry->name)) <= 0;
         cursor->next++)
        *cursor->next->is_tracked |= order == 0 && entry->has_content;
}

static int compare_queries(const void *a, const void *b)
{
    return strcmp(((const struct gittracked_query *)a)->name,
                  ((const struct gittracked_query *)b)->name);
}

/* A cache holds this question, and then a byte for each answer. */
static void write_question(struct arena *arena, const struct gitrepo *repo,
                           const struct gittracked_query *queries, size_t count,
                           struct buffer *text)
{
    struct stat index = {0};
    (void)!lstat(path_join(arena, repo->git_folder, "index"), &index);
    buffer_format(text, "qodersbx tracked 1\n%llu %lld %lld.%09ld %zu\n",
                  (unsigned long long)index.st_ino, (long long)index.st_size,
                  (long long)index.st_ctim.tv_sec, index.st_ctim.tv_nsec, count);
    for (size_t i = 0; i < count; i++)
        buffer_add(text, queries[i].name, strlen(queries[i].name) + 1);
}

void gittracked_answer(struct arena *arena, const struct gitrepo *repo, const char *cache_folder,
                       struct gittracked_query *queries, size_t count)
{
    if (!count)
        return;
    qsort(queries, count, sizeof *queries, compare_queries);
    AUTO_BUFFER struct buffer text = {0};
    write_question(arena, repo, queries, count, &text);
    const char *path =
        arena_format(arena, "%s/tracked-%s", cache_folder, state_workspace_id(arena, repo->top));
    size_t length = 0;
    const char *cached = file_read(arena, path, text.length + count, &length);
    if (cached && length == text.length + count && memcmp(cached, text.bytes, text.length) == 0) {
        for (size_t i = 0; i < count; i++)
            *queries[i].is_tracked = cached[text.length + i] == 'y';
        return;
    }
    struct cursor cursor = {queries, queries, queries + count, 0};
    bool is_read =
        gitindex_walk(repo->git_folder, gitrepo_hash_size(arena, repo),
                      &(struct gitindex_visitor){answer_entry, &cursor, queries[count - 1].name});
    for (size_t i = 0; i < count; i++) {
        *queries[i].is_tracked &= is_read;
        buffer_add_char(&text, *queries[i].is_tracked ? 'y' : 'n');
    }
    if (is_read && cursor.entries >= LONG_PASS)
        file_replace_cache(path, text.bytes, text.length);
}
