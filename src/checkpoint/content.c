#include "checkpoint/content.h"

#include "checkpoint/checksum.h"
#include "util/file.h"

#include <fcntl.h>
#include <string.h>

ssize_t content_read_at(int fd, char *bytes, size_t length, uint64_t offset)
{
    size_t done = 0;
    while (done < length) {
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(fd, bytes + done, length - done, (off_t)(offset + done)));
        if (got < 0)
            return -1;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

/* Reads the piece that starts at `at` into pieces[0], and returns its length; 0 on a failure. */
static size_t read_piece(struct site *site, const struct item *saved, uint64_t at)
{
    if (site->archive < 0 || site->archive_number != saved->extent.archive) {
        struct store_name name = store_name(saved->extent.archive, "tar");
        fd_close(&site->archive);
        site->archive = openat(site->store.folder, name.text, O_RDONLY | O_CLOEXEC);
        site->archive_number = saved->extent.archive;
    }
    size_t length = SMALLER(saved->size - at, (uint64_t)CHECKSUM_PIECE);
    ssize_t got =
        content_read_at(site->archive, site->pieces[0], length, saved->extent.offset + at);
    return got == (ssize_t)length ? length : 0;
}

bool content_same(struct site *site, const struct item *saved, const struct item *present)
{
    if (saved->size != present->size)
        return false;
    /* No program can set the change time, so it shows an edit that puts the other time back. */
    if (!saved->size || (!saved->recent && saved->ctime_ns == present->ctime_ns &&
                         saved->mtime_ns == present->mtime_ns && saved->inode == present->inode))
        return true;
    AUTO_CLOSE int fd = reach_file(&site->reach, present->path);
    for (uint64_t at = 0; at < saved->size; at += CHECKSUM_PIECE) {
        site_progress(site, "comparing files", 0, 0);
        size_t length = read_piece(site, saved, at);
        if (!length || content_read_at(fd, site->pieces[1], length, at) != (ssize_t)length ||
            memcmp(site->pieces[0], site->pieces[1], length) != 0)
            return false;
    }
    return true;
}

bool content_fetch(struct site *site, const struct item *saved, int fd, struct buffer *copy,
                   struct error *error)
{
    uint64_t sum = 0;
    uint64_t at = 0;
    for (size_t length; at < saved->size && (length = read_piece(site, saved, at)); at += length) {
        sum = checksum_add(sum, site->pieces[0], length);
        if (copy)
            buffer_add(copy, site->pieces[0], length);
        if (fd >= 0 && !file_write_all(fd, site->pieces[0], length))
            return error_errno(error, "cannot restore %s", saved->path);
    }
    if (at == saved->size && sum == saved->extent.checksum)
        return true;
    struct store_name name = store_name(saved->extent.archive, "tar");
    return error_set(error, "the saved copy of %s is %s: %s/%s", saved->path,
                     site->archive < 0 ? "in a missing archive" : "damaged", site->store.path,
                     name.text);
}
