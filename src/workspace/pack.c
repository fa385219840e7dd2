#include "workspace/pack.h"

#include "base/checksum.h"
#include "base/file.h"
#include "base/libarchive.h"
#include "workspace/attributes.h"
#include "workspace/content.h"
#include "workspace/holes.h"

#include <fcntl.h>

enum { FLUSH_AT = 256 * 1024, WRITE_BACK_AT = 8 * 1024 * 1024 };

struct archive_writer {
    struct checkpoint_work *work;
    struct inventory *inventory;
    uint64_t number;
    struct archive *archive;
    struct archive_entry *entry;
    int fd;
    int code; /* why a write failed */
    struct buffer pending;
    uint64_t flushed;
    uint64_t written_back;
    uint64_t expected;
};

static bool flush(struct archive_writer *writer)
{
    if (!writer->code && !file_write_all(writer->fd, writer->pending.bytes, writer->pending.length))
        writer->code = errno;
    writer->flushed += writer->pending.length;
    buffer_truncate(&writer->pending, 0);
    /* The disk works while we read on, which leaves little for the final sync. */
    if (writer->flushed - writer->written_back >= WRITE_BACK_AT) {
        sync_file_range(writer->fd, (off_t)writer->written_back,
                        (off_t)(writer->flushed - writer->written_back), SYNC_FILE_RANGE_WRITE);
        writer->written_back = writer->flushed;
    }
    checkpoint_work_progress(writer->work, "saving a checkpoint", writer->flushed,
                             writer->expected);
    return !writer->code;
}

static la_ssize_t take_bytes(UNUSED struct archive *archive, void *context, const void *bytes,
                             size_t length)
{
    struct archive_writer *writer = context;
    buffer_add(&writer->pending, bytes, length);
    bool taken = writer->pending.length < FLUSH_AT ? !writer->code : flush(writer);
    return taken ? (la_ssize_t)length : -1;
}

static bool write_header(struct archive_writer *writer, const struct item *item)
{
    struct archive_entry *entry = writer->entry;
    int64_t time_ns = S_ISREG(item->mode) ? item->mtime_ns : writer->inventory->started_ns;
    /* Under its own name, tar would extract a wrong file. */
    libarchive.entry_copy_pathname(
        entry, item->spans ? arena_format(writer->inventory->arenas, "%s.without-holes", item->path)
                           : listing_name(item));
    libarchive.entry_copy_symlink(entry, item->target);
    libarchive.entry_set_mode(entry, item->mode);
    libarchive.entry_set_uid(entry, item->uid);
    libarchive.entry_set_gid(entry, item->gid);
    libarchive.entry_set_size(entry, (la_int64_t)listing_held(item));
    /* The header has space for 33 bits; the listing keeps the true time. */
    libarchive.entry_set_mtime(entry, SMALLER(LARGER(time_ns / LISTING_SECOND, 0), 077777777777),
                               0);
    return libarchive.write_header(writer->archive, entry) >= ARCHIVE_WARN;
}

/* The file ended at `end`, sooner than it did a moment ago. libarchive pads the rest. */
static void cut_short(struct item *item, size_t index, uint64_t end)
{
    struct spans *spans = item->spans;
    item->size = end;
    if (!spans)
        return;
    spans->items[index].length = end - spans->items[index].start;
    spans->count = index + (spans->items[index].length > 0);
    spans->bytes = 0;
    EACH (span, spans)
        spans->bytes += span->length;
}

static bool write_span(struct archive_writer *writer, int fd, struct item *item, size_t index)
{
    struct span span = holes_span(item, index);
    char *piece = writer->work->pieces[0];
    for (uint64_t at = 0; at < span.length; at += CHECKSUM_PIECE) {
        size_t wanted = SMALLER(span.length - at, (uint64_t)CHECKSUM_PIECE);
        ssize_t got = content_read_at(fd, piece, wanted, span.start + at);
        if (got < 0)
            item->omission = OMIT_UNREADABLE;
        if (got > 0) {
            item->extent.checksum = checksum_add(item->extent.checksum, piece, (size_t)got);
            if (libarchive.write_data(writer->archive, piece, (size_t)got) != got)
                return false;
        }
        if (got < (ssize_t)wanted) {
            cut_short(item, index, span.start + at + (uint64_t)LARGER(got, 0));
            break;
        }
    }
    return true;
}

/* Brings the item up to date with the open file. */
static enum omission describe_again(struct archive_writer *writer, int fd,
                                    const struct stat *status, struct item *item)
{
    struct arena *arena = writer->inventory->arenas;
    uint64_t limit = writer->work->plan->settings->checkpoint.max_file_bytes;
    uint64_t expected = listing_held(item);
    uint32_t mode = item->mode; /* an undo may have opened it up, to save it */
    inventory_describe(writer->inventory, item, status);
    item->mode = mode;
    item->spans = NULL;
    if (holes_suspected(status))
        holes_read(arena, fd, item);
    if (limit && listing_held(item) > LARGER(expected, limit))
        return OMIT_TOO_LARGE;
    return attributes_read(arena, fd, NULL, item) ? OMIT_NOTHING : OMIT_UNREADABLE;
}

/* A file that has gone is left with no mode. */
static bool write_file(struct archive_writer *writer, struct item *item)
{
    AUTO_CLOSE int fd = safe_path_file(&writer->work->files, item->path);
    struct stat status;
    if (fd < 0 && !safe_path_vanished()) {
        item->omission = OMIT_UNREADABLE;
        return true;
    }
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) {
        item->mode = 0;
        return true;
    }
    item->omission = describe_again(writer, fd, &status, item);
    if (item->omission)
        return true;
    if (!write_header(writer, item))
        return false;

    item->extent = (struct extent){.archive = writer->number,
                                   .offset = writer->flushed + writer->pending.length};
    for (size_t index = 0; holes_span(item, index).length; index++)
        if (!write_span(writer, fd, item, index))
            return false;
    return true;
}

static bool is_due(const struct item *item)
{
    return !item->stored && !item->omission;
}

static bool write_items(struct archive_writer *writer, struct listing *listing)
{
    /* GNU's format takes names of any length and any bytes, and needs no locale. */
    if (libarchive.write_set_format_gnutar(writer->archive) != ARCHIVE_OK ||
        libarchive.write_set_bytes_per_block(writer->archive, 0) != ARCHIVE_OK ||
        libarchive.write_open(writer->archive, writer, NULL, take_bytes, NULL) != ARCHIVE_OK)
        return false;
    size_t kept = 0;
    bool written = true;
    EACH (each, listing) {
        struct item *item = *each;
        if (written && is_due(item))
            written = S_ISREG(item->mode) ? write_file(writer, item) : write_header(writer, item);
        if (item->mode)
            listing->items[kept++] = item;
    }
    listing->count = kept;
    if (!written || libarchive.write_close(writer->archive) != ARCHIVE_OK || !flush(writer))
        return false;
    writer->code = fdatasync(writer->fd) < 0 ? errno : 0;
    return !writer->code;
}

bool pack_inventory(struct checkpoint_work *work, struct inventory *inventory, uint64_t number,
                    struct error *error)
{
    struct archive_writer writer = {.work = work, .inventory = inventory, .number = number};
    EACH (item, &inventory->listing)
        writer.expected += is_due(*item) ? listing_cost(*item) : 0;
    if (!writer.expected)
        return true;
    if (!libarchive_load(error))
        return false;
    struct store_name name = store_name(number, "tar");
    AUTO_CLOSE int fd = writer.fd =
        openat(work->store.folder, name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(error, "cannot create %s/%s", work->store.path, name.text);
    writer.archive = libarchive.write_new();
    writer.entry = libarchive.entry_new();
    bool written = writer.archive && writer.entry && write_items(&writer, &inventory->listing);
    if (!written) {
        const char *cause = writer.archive ? libarchive.error_string(writer.archive) : NULL;
        error_write(error, writer.code, "cannot write %s/%s", work->store.path, name.text);
        if (!writer.code && cause)
            error_append(error, "%s", cause);
        writer.code = ECANCELED; /* so that freeing the archive writes no more */
    }
    libarchive.entry_free(writer.entry);
    libarchive.write_free(writer.archive);
    buffer_free(&writer.pending);
    return written;
}
