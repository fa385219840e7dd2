#include "gate/repository.h"

#include "gate/account.h"
#include "plan/gitindex.h"
#include "util/file.h"
#include "util/path.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { SMALL_FILE = 4096, LARGEST_INDEX = 256 << 20, MOST_NAMES = 50 };

/* Where an index entry holds its fields; gitformat-index(5). */
enum { MODIFIED_AT = 8, MODE_AT = 24, SIZE_AT = 36, HASH_AT = 40 };
enum { FLAG_EXTENDED = 0x4000, FLAG_NAME_LENGTH = 0xfff };

struct index_reader {
    const unsigned char *at;
    const unsigned char *end; /* a NUL follows */
    uint32_t version;
    size_t hash_size;
    struct buffer *name;
};

static uint32_t number_at(const unsigned char *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

/* The entry's start, or NULL. */
static const unsigned char *next_entry(struct index_reader *reader)
{
    const unsigned char *entry = reader->at;
    size_t flags_at = HASH_AT + reader->hash_size;
    if ((size_t)(reader->end - entry) < flags_at + 6)
        return NULL;
    uint32_t flags = number_at(entry + flags_at) >> 16;
    const unsigned char *name = entry + flags_at + (flags & FLAG_EXTENDED ? 4 : 2);
    size_t dropped = reader->name->length;
    if (reader->version == 4) {
        dropped = *name & 0x7f;
        if (*name++ & 0x80)
            dropped = (dropped + 1) << 7 | *name++;
    }
    size_t length = strlen((const char *)name);
    if (dropped > reader->name->length ||
        reader->name->length - dropped + length != (flags & FLAG_NAME_LENGTH))
        return NULL;
    buffer_truncate(reader->name, reader->name->length - dropped);
    buffer_add(reader->name, name, length);
    size_t size = (size_t)(name - entry) + length + 1;
    size = reader->version == 4 ? size : (size + 7) / 8 * 8;
    reader->at += SMALLER(size, (size_t)(reader->end - entry));
    return entry;
}

static const char *compare(int workspace, const char *name, const unsigned char *entry)
{
    if (!S_ISREG(number_at(entry + MODE_AT)) || *name == '/' || strstr(name, "../"))
        return NULL;
    AUTO_CLOSE int fd = file_open_no_links(workspace, name, O_PATH);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return "deleted";
    bool same = (uint32_t)status.st_size == number_at(entry + SIZE_AT) &&
                (uint32_t)status.st_mtim.tv_sec == number_at(entry + MODIFIED_AT) &&
                (!number_at(entry + MODIFIED_AT + 4) ||
                 (uint32_t)status.st_mtim.tv_nsec == number_at(entry + MODIFIED_AT + 4));
    return same ? NULL : "modified";
}

/* False if the index does not read with hashes of that size. */
static bool put_changes(struct arena *arena, const struct settings *settings, const char *folder,
                        size_t hash_size, struct json *status)
{
    size_t length = 0;
    const unsigned char *index = (const unsigned char *)file_read_no_links(
        arena, path_join(arena, folder, "index"), LARGEST_INDEX, &length);
    if (!index || length < 12 || memcmp(index, "DIRC", 4) != 0)
        return false;
    AUTO_BUFFER struct buffer name = {0};
    AUTO_CLOSE int workspace = open(settings->workspace, O_PATH | O_CLOEXEC);
    struct index_reader reader = {index + 12, index + length, number_at(index + 4), hash_size,
                                  &name};
    struct json *changes = json_new(arena, JSON_OBJECT);
    int64_t changed = 0;
    for (uint32_t left = number_at(index + 8); left; left--) {
        const unsigned char *entry = next_entry(&reader);
        if (!entry)
            return false;
        const char *change = compare(workspace, buffer_text(&name), entry);
        if (change && changed++ < MOST_NAMES)
            json_put_text(arena, changes, account_redact(arena, settings, buffer_text(&name)),
                          change);
    }
    json_put_integer(arena, status, "tracked_files", number_at(index + 8));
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
    if (!put_changes(arena, settings, folder, GITINDEX_SHA1_SIZE, status))
        put_changes(arena, settings, folder, GITINDEX_SHA256_SIZE, status);
    json_put_text(arena, status, "not_examined", "untracked files, staged and unpushed work");
    return status;
}
