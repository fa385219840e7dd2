#include "policy/gate/repository.h"

#include "base/file.h"
#include "base/path.h"
#include "formats/gitindex.h"
#include "formats/gitrefs.h"
#include "policy/gate/describe.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_NAMES = 50 };

struct repository_tally {
    struct arena *arena;
    const struct settings *settings;
    const char *prefix; /* of the workspace's names in the index */
    int workspace;
    struct buffer previous;
    int64_t tracked;
    int64_t changed;
    struct json *changes;
};

static const char *compare(int workspace, const char *name, const struct gitindex_entry *entry)
{
    if (!S_ISREG(entry->mode) || *name == '/' || text_starts_with(name, "../") ||
        strstr(name, "/../"))
        return NULL;
    if (entry->stage)
        return "in conflict";
    AUTO_CLOSE int fd = file_open_no_links(workspace, name, O_PATH);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return entry->may_be_missing ? NULL : "deleted";
    bool same = (uint32_t)status.st_size == entry->size &&
                (uint32_t)status.st_mtim.tv_sec == entry->modified_seconds &&
                (!entry->modified_nanoseconds ||
                 (uint32_t)status.st_mtim.tv_nsec == entry->modified_nanoseconds);
    return same ? NULL : "modified";
}

static void count_entry(void *context, const struct gitindex_entry *entry)
{
    struct repository_tally *tally = context;
    const char *name = text_after(entry->name, tally->prefix);
    /* A file in conflict has up to three entries. */
    if (!name || text_equal(name, buffer_text(&tally->previous)))
        return;
    buffer_truncate(&tally->previous, 0);
    buffer_add_text(&tally->previous, name);
    const char *change = compare(tally->workspace, name, entry);
    tally->tracked += change || !entry->may_be_missing;
    if (change && tally->changed++ < MOST_NAMES)
        json_put_text(
            tally->arena, tally->changes,
            describe_redact(tally->arena, tally->settings, arena_copy(tally->arena, name)), change);
}

static void put_changes(struct arena *arena, const struct settings *settings,
                        const struct gitrepo *repo, struct json *status)
{
    AUTO_CLOSE int workspace = open(settings->workspace.files, O_PATH | O_CLOEXEC);
    const char *part = path_below(settings->workspace.files, repo->top);
    struct repository_tally tally = {.arena = arena,
                                     .settings = settings,
                                     .prefix = *part ? arena_format(arena, "%s/", part) : "",
                                     .workspace = workspace,
                                     .changes = json_new(arena, JSON_OBJECT)};
    if (gitindex_walk(repo->git_folder, gitrepo_hash_size(arena, repo),
                      &(struct gitindex_visitor){count_entry, &tally, NULL})) {
        json_put_integer(arena, status, "tracked_files", tally.tracked);
        json_put_integer(arena, status, "changed_files", tally.changed);
        json_put(status, "changes", tally.changes);
    }
    buffer_free(&tally.previous);
}

struct json *repository_status(struct arena *arena, const struct settings *settings)
{
    struct json *status = json_new(arena, JSON_OBJECT);
    struct gitrepo repo;
    /* Else a planted .git file could have another repository's names sent out. */
    bool is_git =
        gitrepo_find(arena, settings->workspace.files, &repo) && gitrepo_points_back(arena, &repo);
    json_put_bool(arena, status, "git", is_git);
    if (!is_git)
        return status;
    struct gitrefs refs = gitrefs_read(arena, &repo);
    const char *head = gitrefs_get(&refs, "HEAD");
    const char *branch = head ? text_after(head, "ref: refs/heads/") : NULL;
    json_put_text(arena, status, "branch",
                  branch ? describe_redact(arena, settings, branch) : NULL);
    put_changes(arena, settings, &repo, status);
    json_put_text(arena, status, "not_examined", "untracked files, staged and unpushed work");
    return status;
}
