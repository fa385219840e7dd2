#include "workspace/content.h"

#include "base/checksum.h"
#include "base/file.h"
#include "workspace/holes.h"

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

/* Reads into pieces[0], from `at` bytes into what the archive holds of the file. */
static bool read_saved(struct checkpoint_work *work, const struct item *saved, uint64_t at,
                       size_t length)
{
    if (work->archive < 0 || work->archive_number != saved->extent.archive) {
        struct store_name name = store_name(saved->extent.archive, "tar");
        fd_close(&work->archive);
        work->archive = openat(work->store.folder, name.text, O_RDONLY | O_CLOEXEC);
        work->archive_number = saved->extent.archive;
    }
    return content_read_at(work->archive, work->pieces[0], length, saved->extent.offset + at) ==
           (ssize_t)length;
}

/* Whether the open file has the span, whose saved bytes are at `stored`. */
static bool has_span(struct checkpoint_work *work, const struct item *saved, uint64_t stored,
                     int fd, struct span span)
{
    for (uint64_t at = 0; at < span.length; at += CHECKSUM_PIECE) {
        checkpoint_work_progress(work, "comparing files", 0, 0);
        size_t length = SMALLER(span.length - at, (uint64_t)CHECKSUM_PIECE);
        if (!read_saved(work, saved, stored + at, length) ||
            content_read_at(fd, work->pieces[1], length, span.start + at) != (ssize_t)length ||
            memcmp(work->pieces[0], work->pieces[1], length) != 0)
            return false;
    }
    return true;
}

static bool has_zeros(struct checkpoint_work *work, int fd, uint64_t at, uint64_t end)
{
    char *piece = work->pieces[1];
    while (at < end) {
        off_t data = lseek(fd, (off_t)at, SEEK_DATA);
        if (data < 0 ? errno == ENXIO : (uint64_t)data >= end)
            return true;
        at = data < 0 ? at : LARGER(at, (uint64_t)data);
        size_t length = SMALLER(end - at, (uint64_t)CHECKSUM_PIECE);
        if (content_read_at(fd, piece, length, at) != (ssize_t)length || *piece ||
            memcmp(piece, piece + 1, length - 1) != 0)
            return false;
        at += length;
    }
    return true;
}

bool content_same(struct checkpoint_work *work, const struct item *saved,
                  const struct item *present)
{
    if (saved->size != present->size)
        return false;
    if (!saved->size || listing_is_untouched(saved, present))
        return true;
    AUTO_CLOSE int fd = safe_path_file(&work->files, present->path);
    for (uint64_t index = 0, at = 0, stored = 0; at < saved->size; index++) {
        struct span span = holes_span(saved, index);
        if (!has_zeros(work, fd, at, span.start) || !has_span(work, saved, stored, fd, span))
            return false;
        at = span.start + span.length;
        stored += span.length;
    }
    return true;
}

/* Skips a hole, up to `start`. */
static bool leave_hole(int fd, struct buffer *copy, uint64_t at, uint64_t start)
{
    if (copy) {
        memset(buffer_reserve(copy, start - at), 0, start - at);
        buffer_commit(copy, start - at);
    }
    return fd < 0 || (ftruncate(fd, (off_t)start) == 0 && lseek(fd, (off_t)start, SEEK_SET) >= 0);
}

bool content_fetch(struct checkpoint_work *work, const struct item *saved, int fd,
                   struct buffer *copy, struct error *error)
{
    uint64_t sum = 0;
    uint64_t at = 0;
    for (uint64_t index = 0, stored = 0; at < saved->size;) {
        struct span span = holes_span(saved, index);
        if (at < span.start && !leave_hole(fd, copy, at, span.start))
            return error_errno(error, "cannot restore %s", saved->path);
        at = LARGER(at, span.start);
        size_t length = SMALLER(span.start + span.length - at, (uint64_t)CHECKSUM_PIECE);
        if (!length || !read_saved(work, saved, stored, length))
            break;
        sum = checksum_add(sum, work->pieces[0], length);
        if (copy)
            buffer_add(copy, work->pieces[0], length);
        if (fd >= 0 && !file_write_all(fd, work->pieces[0], length))
            return error_errno(error, "cannot restore %s", saved->path);
        stored += length;
        at += length;
        index += at == span.start + span.length;
    }
    if (at == saved->size && sum == saved->extent.checksum)
        return true;
    struct store_name name = store_name(saved->extent.archive, "tar");
    return error_set(error, "the saved copy of %s is %s: %s/%s", saved->path,
                     work->archive < 0 ? "in a missing archive" : "damaged", work->store.path,
                     name.text);
}

bool content_read(struct checkpoint_work *work, const struct item *item, bool is_saved,
                  size_t limit, struct buffer *bytes)
{
    struct error ignored;
    if (!item || !S_ISREG(item->mode) || item->size > limit)
        return false;
    if (is_saved)
        return !item->omission && content_fetch(work, item, -1, bytes, &ignored);
    AUTO_CLOSE int fd = safe_path_file(&work->files, item->path);
    return fd >= 0 && file_read_fd(fd, limit, bytes);
}
