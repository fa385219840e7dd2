#include "gate/repository.h"

#include "gate/account.h"
#include "plan/gitindex.h"
#include "util/file.h"
#include "util/path.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum { SMALL_FILE = 4096, LARGEST_INDEX = 256 << 20, MOST_NAMES = 50 };

static const char *compare(int workspace, const char *name, const struct gitindex_entry *entry)
{
    if (!S_ISREG(entry->mode) || *name == '/' || strstr(name, "../"))
        return NULL;
    AUTO_CLOSE int fd = file_open_no_links(workspace, name, O_PATH);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return "deleted";
    bool same = (uint32_t)status.st_size == entry->size &&
                (uint32_t)status.st_mtim.tv_sec == entry->modified_seconds &&
                (!entry->modified_nanoseconds ||
                 (uint32_t)status.st_mtim.tv_nsec == entry->modified_nanoseconds);
    return same ? NULL : "modified";
}

/* False if the index does not read. */
static bool put_changes(struct arena *arena, const struct settings *settings,
                        struct gitindex_reader reader, struct json *status)
{
    AUTO_BUFFER struct buffer name = {0};
    AUTO_CLOSE int workspace = open(settings->workspace, O_PATH | O_CLOEXEC);
    struct json *changes = json_new(arena, JSON_OBJECT);
    int64_t tracked = reader.left;
    int64_t changed = 0;
    for (struct gitindex_entry entry; gitindex_next(&reader, &entry);) {
        buffer_truncate(&name, entry.kept);
        buffer_add(&name, entry.added, entry.added_length);
        const char *change =
            name.length < PATH_MAX ? compare(workspace, buffer_text(&name), &entry) : NULL;
        if (change && changed++ < MOST_NAMES)
            json_put_text(arena, changes, account_redact(arena, settings, buffer_text(&name)),
                          change);
    }
    if (reader.failed)
        return false;
    json_put_integer(arena, status, "tracked_files", tracked);
    json_put_integer(arena, status, "changed_files", changed);
    json_put(status, "changes", changes);
    return true;
}

static const char *read_line(struct arena *arena, const char *folder, const char *name)
{
    const char *text = file_read_no_links(arena, path_join(arena, folder, name), SMALL_FILE, NULL);
    return text ? text_trim(arena, text) : "";
}

/* A linked worktree's folder counts only if it points back, or a planted file could have another
 * repository's names sent out. */
static const char *find_git_folder(struct arena *arena, const char *workspace)
{
    const char *own = path_join(arena, workspace, ".git");
    const char *named = text_after(read_line(arena, workspace, ".git"), "gitdir: ");
    const char *linked = named ? path_real(arena, path_join(arena, workspace, named)) : NULL;
    return linked && text_equal(read_line(arena, linked, "gitdir"), own) ? linked : own;
}

struct json *repository_status(struct arena *arena, const struct settings *settings)
{
    const char *folder = find_git_folder(arena, settings->workspace);
    const char *head = read_line(arena, folder, "HEAD");
    struct json *status = json_new(arena, JSON_OBJECT);
    json_put_bool(arena, status, "git", *head != '\0');
    if (!*head)
        return status;
    const char *branch = text_after(head, "ref: refs/heads/");
    json_put_text(arena, status, "branch", branch ? account_redact(arena, settings, branch) : NULL);
    size_t length = 0;
    const char *index =
        file_read_no_links(arena, path_join(arena, folder, "index"), LARGEST_INDEX, &length);
    if (index &&
        !put_changes(arena, settings, gitindex_open(index, length, GITINDEX_SHA1_SIZE), status))
        put_changes(arena, settings, gitindex_open(index, length, GITINDEX_SHA256_SIZE), status);
    json_put_text(arena, status, "not_examined", "untracked files, staged and unpushed work");
    return status;
}
