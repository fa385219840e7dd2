/* The files of a build context, read for their digest and for the engine. */
#include "runtimes/image/context.h"

#include "base/file.h"
#include "base/libarchive.h"
#include "base/path.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>

enum { STEP = 128 * 1024, DIGITS = sizeof(struct sha256_hex) - 1 };

static bool has_changed(const struct context_entry *entry, struct error *error)
{
    return error_set(error, "%s changed while it was read; try again", entry->name);
}

static bool add_header(struct tar *tar, const struct context_entry *entry, const char *link,
                       struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct archive_entry *header = libarchive.entry_new();
    libarchive.entry_set_pathname(header, path_join(&arena, RECIPE_CONTEXT, entry->name));
    libarchive.entry_set_mode(header, entry->status.st_mode);
    libarchive.entry_set_mtime(header, entry->status.st_mtime, 0);
    libarchive.entry_set_size(header, S_ISREG(entry->status.st_mode) ? entry->status.st_size : 0);
    if (link)
        libarchive.entry_set_symlink(header, link);
    bool added = tar_add_header(tar, header, error);
    libarchive.entry_free(header);
    return added;
}

static bool read_content(const struct context_entry *entry, struct sha256 *hash, struct tar *tar,
                         struct error *error)
{
    AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, entry->real, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_errno(error, "cannot read %s", entry->name);
    /* Or a command could put a hidden file in the place of one that was found to be none. */
    if (status.st_ino != entry->status.st_ino || status.st_dev != entry->status.st_dev)
        return has_changed(entry, error);
    sha256_add(hash, &entry->status.st_size, sizeof entry->status.st_size);
    char bytes[STEP];
    for (off_t left = entry->status.st_size; left > 0;) {
        ssize_t got = read(fd, bytes, (size_t)SMALLER(left, (off_t)STEP));
        if (got <= 0)
            return got ? error_errno(error, "cannot read %s", entry->name)
                       : has_changed(entry, error);
        sha256_add(hash, bytes, (size_t)got);
        if (tar && !tar_add_bytes(tar, bytes, (size_t)got, error))
            return false;
        left -= got;
    }
    return true;
}

static const char *read_link(struct arena *arena, const char *real)
{
    AUTO_CLOSE int folder = file_open_no_links(AT_FDCWD, path_parent(arena, real), O_PATH);
    return folder < 0 ? NULL : path_read_link(arena, folder, path_name(real));
}

/* `tar` is NULL where only the digest is wanted. */
bool context_pack(const struct context *context, struct tar *tar, struct sha256_hex *digest,
                  struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct sha256 hash;
    sha256_start(&hash);
    EACH (each, &context->entries) {
        const struct context_entry *entry = *each;
        mode_t mode = entry->status.st_mode;
        const char *link = S_ISLNK(mode) ? read_link(&arena, entry->real) : NULL;
        if (S_ISLNK(mode) && !link)
            return has_changed(entry, error);
        sha256_add_field(&hash, entry->name);
        sha256_add(&hash, &mode, sizeof mode);
        sha256_add_field(&hash, link);
        if ((tar && !add_header(tar, entry, link, error)) ||
            (S_ISREG(mode) && !read_content(entry, &hash, tar, error)))
            return false;
    }
    *digest = sha256_finish_hex(&hash);
    return true;
}

/* Changes whenever a file does, since nobody can set a change time. `newest` gets the latest. */
static struct sha256_hex stamp_of(const struct context *context, time_t *newest)
{
    struct sha256 hash;
    sha256_start(&hash);
    EACH (entry, &context->entries) {
        const struct stat *status = &(*entry)->status;
        struct timespec changed = S_ISDIR(status->st_mode) ? (struct timespec){0} : status->st_ctim;
        uint64_t facts[] = {status->st_ino,
                            (uint64_t)changed.tv_sec << 32 | (uint64_t)changed.tv_nsec,
                            status->st_mode};
        sha256_add_field(&hash, (*entry)->name);
        sha256_add(&hash, facts, sizeof facts);
        *newest = LARGER(*newest, changed.tv_sec);
    }
    return sha256_finish_hex(&hash);
}

bool context_digest(const struct context *context, const char *cache, struct sha256_hex *digest,
                    struct error *error)
{
    if (!context->entries.count)
        return context_pack(context, NULL, digest, error);
    AUTO_ARENA struct arena arena = {0};
    time_t now = time(NULL);
    time_t newest = 0;
    struct sha256_hex stamp = stamp_of(context, &newest);
    const char *known = text_after(file_read(&arena, cache, STEP, NULL) ?: "", stamp.text);
    if (known && strspn(known, "0123456789abcdef") == DIGITS && !known[DIGITS]) {
        memcpy(digest->text, known, sizeof digest->text);
        return true;
    }
    if (!context_pack(context, NULL, digest, error))
        return false;
    /* A file that changed just now could change again within the same tick of its clock. */
    const char *record = arena_format(&arena, "%s%s", stamp.text, digest->text);
    if (newest < now - 1)
        file_replace_cache(cache, record, strlen(record));
    return true;
}
