#include "runtimes/image/tar.h"

#include "base/libarchive.h"
#include "base/path.h"
#include "base/state.h"
#include "runtimes/image/image_store.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { READ_STEP = 16 * 1024, BLOCK_SIZE = 128 * 1024, TEXT_LIMIT = 16 * 1024 * 1024 };

const char *tar_last_error(struct archive *archive)
{
    const char *text = libarchive.error_string(archive);
    return text ? text : "it is damaged";
}

static bool write_failed(struct tar *tar, struct error *error)
{
    int code = errno;
    error_write(error, code, "cannot write a tar file in the state folder: %s",
                tar_last_error(tar->writer));
    return false;
}

bool tar_start(struct tar *tar, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folder = image_store_cache_folder(&arena);
    if (!libarchive_load(error) || !state_make_folder(folder, error))
        return false;
    char *path = path_join(&arena, folder, "tar.XXXXXX");
    tar->fd = mkostemp(path, O_CLOEXEC);
    if (tar->fd < 0 || unlink(path) < 0)
        return error_errno(error, "cannot create a file in %s", folder);
    tar->writer = libarchive.write_new();
    /* GNU's format takes long names as bytes, whatever the locale. */
    return (libarchive.write_set_format_gnutar(tar->writer) == ARCHIVE_OK &&
            libarchive.write_set_bytes_per_block(tar->writer, BLOCK_SIZE) == ARCHIVE_OK &&
            libarchive.write_open_fd(tar->writer, tar->fd) == ARCHIVE_OK) ||
           write_failed(tar, error);
}

bool tar_add_header(struct tar *tar, struct archive_entry *entry, struct error *error)
{
    return libarchive.write_header(tar->writer, entry) >= ARCHIVE_WARN || write_failed(tar, error);
}

bool tar_add_bytes(struct tar *tar, const void *bytes, size_t length, struct error *error)
{
    return libarchive.write_data(tar->writer, bytes, length) >= 0 || write_failed(tar, error);
}

bool tar_add(struct tar *tar, const char *name, mode_t mode, const char *content, size_t length,
             struct error *error)
{
    struct archive_entry *entry = libarchive.entry_new();
    libarchive.entry_set_pathname(entry, name);
    libarchive.entry_set_mode(entry, mode);
    libarchive.entry_set_size(entry, S_ISREG(mode) ? (la_int64_t)length : 0);
    if (S_ISLNK(mode))
        libarchive.entry_set_symlink(entry, content);
    bool added = tar_add_header(tar, entry, error) &&
                 (!S_ISREG(mode) || tar_add_bytes(tar, content, length, error));
    libarchive.entry_free(entry);
    return added;
}

bool tar_add_text(struct tar *tar, const char *name, const char *text, struct error *error)
{
    return tar_add(tar, name, S_IFREG | 0644, text, strlen(text), error);
}

bool tar_finish(struct tar *tar, struct error *error)
{
    if (libarchive.write_close(tar->writer) != ARCHIVE_OK)
        return write_failed(tar, error);
    return lseek(tar->fd, 0, SEEK_SET) == 0 || error_errno(error, "cannot rewind a tar file");
}

void tar_free(struct tar *tar)
{
    if (tar->writer)
        libarchive.write_free(tar->writer);
    tar->writer = NULL;
    fd_close(&tar->fd);
}

static bool read_first(struct archive *reader, const struct buffer *bytes, struct buffer *text)
{
    struct archive_entry *entry;
    if (libarchive.read_support_format_tar(reader) != ARCHIVE_OK ||
        libarchive.read_open_memory(reader, bytes->bytes, bytes->length) != ARCHIVE_OK)
        return false;
    int status = libarchive.read_next_header(reader, &entry);
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
        return false;
    while (text->length <= TEXT_LIMIT) {
        la_ssize_t got = libarchive.read_data(reader, buffer_reserve(text, READ_STEP), READ_STEP);
        if (got <= 0)
            return got == 0;
        buffer_commit(text, (size_t)got);
    }
    return false;
}

const char *tar_first_text(struct arena *arena, const struct buffer *bytes, struct error *error)
{
    if (!bytes->length)
        return "";
    if (!libarchive_load(error))
        return NULL;
    AUTO_BUFFER struct buffer text = {0};
    struct archive *reader = libarchive.read_new();
    bool whole = read_first(reader, bytes, &text) || error_set(error, "%s", tar_last_error(reader));
    libarchive.read_free(reader);
    return whole ? buffer_copy(arena, &text) : NULL;
}
