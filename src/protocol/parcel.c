#include "protocol/parcel.h"

#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { SECOND_NS = 1000000000, MAX_HEAD = 4 * PARCEL_MAX_PATH };

static bool is_cut(struct error *error)
{
    return error_set(error, PARCEL_CUT);
}

static bool can_go_on(struct parcel *parcel, ssize_t moved, bool writes, struct error *error)
{
    if (moved > 0 || (moved < 0 && errno == EINTR))
        return true;
    return moved < 0 && errno == EAGAIN && parcel->await
               ? parcel->await(parcel->context, writes, error)
               : is_cut(error);
}

static bool flush(struct parcel *parcel, size_t least, struct error *error)
{
    struct buffer *held = &parcel->held;
    if (held->length < least)
        return true;
    for (size_t at = 0; at < held->length;) {
        ssize_t sent = write(parcel->fd, held->bytes + at, held->length - at);
        if (!can_go_on(parcel, sent, true, error))
            return false;
        at += (size_t)LARGER(sent, 0L);
    }
    parcel->bytes += held->length;
    buffer_truncate(held, 0);
    return true;
}

static bool put_piece(struct parcel *parcel, const void *bytes, size_t length, struct error *error)
{
    wire_put_u32(&parcel->held, (uint32_t)length);
    buffer_add(&parcel->held, bytes, length);
    return flush(parcel, PARCEL_PIECE, error);
}

static bool put_content(struct parcel *parcel, const char *path, int fd, const struct buffer *text,
                        struct error *error)
{
    static char piece[PARCEL_PIECE];
    for (size_t at = 0; fd < 0 && at < text->length; at += PARCEL_PIECE)
        if (!put_piece(parcel, text->bytes + at, SMALLER(text->length - at, sizeof piece), error))
            return false;
    for (ssize_t got; fd >= 0 && (got = read(fd, piece, sizeof piece));)
        if (got < 0 ? !error_errno(error, "cannot read %s", path)
                    : !put_piece(parcel, piece, (size_t)got, error))
            return false;
    return put_piece(parcel, "", 0, error);
}

bool parcel_put(struct parcel *parcel, const struct parcel_entry *entry, int fd,
                const struct buffer *text, struct error *error)
{
    AUTO_BUFFER struct buffer head = {0};
    wire_put_u32(&head, entry->kind);
    wire_put_u32(&head, entry->mode);
    wire_put_u32(&head, entry->stays);
    wire_put_u64(&head, (uint64_t)entry->mtime_ns);
    wire_put_text(&head, entry->path ?: "");
    wire_put_text(&head, entry->target ?: "");
    return put_piece(parcel, head.bytes, head.length, error) &&
           (entry->kind != PARCEL_FILE || put_content(parcel, entry->path, fd, text, error)) &&
           (entry->kind != PARCEL_END || flush(parcel, 0, error));
}

/* Good until the next call. */
static bool take(struct parcel *parcel, size_t length, struct wire *bytes, struct error *error)
{
    struct buffer *held = &parcel->held;
    if (held->length - parcel->taken < length) {
        buffer_consume(held, parcel->taken);
        parcel->taken = 0;
    }
    while (held->length - parcel->taken < length) {
        ssize_t got = read(parcel->fd, buffer_reserve(held, PARCEL_PIECE), PARCEL_PIECE);
        if (!can_go_on(parcel, got, false, error))
            return false;
        buffer_commit(held, (size_t)LARGER(got, 0L));
    }
    *bytes = (struct wire){(const unsigned char *)buffer_text(held) + parcel->taken, length, false};
    parcel->taken += length;
    parcel->bytes += length;
    return true;
}

static bool take_piece(struct parcel *parcel, size_t most, struct wire *piece, struct error *error)
{
    if (!take(parcel, sizeof(uint32_t), piece, error))
        return false;
    size_t length = wire_get_u32(piece);
    return length <= most ? take(parcel, length, piece, error)
                          : error_set(error, "the transfer is malformed");
}

static bool is_plain_path(const char *path)
{
    for (const char *part = path;; part++) {
        size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") >= length)
            return false;
        part += length;
        if (!*part)
            return part - path <= PARCEL_MAX_PATH;
    }
}

bool parcel_get(struct arena *arena, struct parcel *parcel, struct parcel_entry *entry,
                struct error *error)
{
    struct wire head;
    if (!take_piece(parcel, MAX_HEAD, &head, error))
        return false;
    uint32_t kind = wire_get_u32(&head);
    *entry = (struct parcel_entry){.mode = wire_get_u32(&head) & ACCESSPERMS};
    entry->stays = wire_get_u32(&head);
    entry->mtime_ns = (int64_t)(wire_get_u64(&head) & INT64_MAX);
    entry->path = wire_get_text(&head, arena);
    entry->target = wire_get_text(&head, arena);
    entry->kind = kind <= PARCEL_LEFT ? (enum parcel_kind)kind : PARCEL_END;
    return (wire_is_whole(&head) && kind <= PARCEL_LEFT && (!kind || is_plain_path(entry->path))) ||
           error_set(error, "the transfer is malformed");
}

/* A piece of zeroes becomes a hole. */
static bool copy_content(struct parcel *parcel, int fd, const char *path, struct error *error)
{
    bool ends_in_hole = false;
    for (struct wire piece;;) {
        if (!take_piece(parcel, PARCEL_PIECE, &piece, error))
            return false;
        if (!piece.left)
            break;
        ends_in_hole = piece.left == PARCEL_PIECE && !*piece.next &&
                       !memcmp(piece.next, piece.next + 1, piece.left - 1);
        if (fd >= 0 && (ends_in_hole ? lseek(fd, PARCEL_PIECE, SEEK_CUR) < 0
                                     : !file_write_all(fd, piece.next, piece.left)))
            return error_errno(error, "cannot write %s", path);
    }
    return fd < 0 || !ends_in_hole || ftruncate(fd, lseek(fd, 0, SEEK_CUR)) == 0 ||
           error_errno(error, "cannot write %s", path);
}

/* A file that is there stays whole until its successor is. */
static bool unpack_file(struct parcel *parcel, int parent, const struct parcel_entry *entry,
                        struct error *error)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    const char *name = path_name(entry->path);
    const char *written = name;
    AUTO_CLOSE int fd = openat(parent, name, flags, entry->mode);
    if (fd < 0 && errno == EEXIST) {
        unlinkat(parent, written = PARCEL_DRAFT, 0);
        fd = openat(parent, written, flags, entry->mode);
    }
    if (fd < 0)
        return error_errno(error, "cannot write %s", entry->path);
    if (!copy_content(parcel, fd, entry->path, error)) {
        unlinkat(parent, written, 0);
        return false;
    }
    futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT},
                                     {entry->mtime_ns / SECOND_NS, entry->mtime_ns % SECOND_NS}});
    return written == name || renameat(parent, written, parent, name) == 0 ||
           (file_remove_tree(parent, name, error) &&
            renameat(parent, written, parent, name) == 0) ||
           error_errno(error, "cannot replace %s", entry->path);
}

static bool unpack_folder(int parent, const struct parcel_entry *entry, struct error *error)
{
    const char *name = path_name(entry->path);
    if (mkdirat(parent, name, entry->mode | S_IRWXU) == 0)
        return true;
    AUTO_CLOSE int there = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return there >= 0 ||
           (unlinkat(parent, name, 0) == 0 && mkdirat(parent, name, entry->mode | S_IRWXU) == 0) ||
           error_errno(error, "cannot make the folder %s", entry->path);
}

bool parcel_unpack(struct parcel *parcel, int root, const struct parcel_entry *entry,
                   struct error *error)
{
    if (root < 0 || entry->kind == PARCEL_END || entry->kind == PARCEL_LEFT)
        return entry->kind != PARCEL_FILE || copy_content(parcel, -1, entry->path, error);
    char folder[PARCEL_MAX_PATH + 3];
    const char *name = path_name(entry->path);
    snprintf(folder, sizeof folder, "./%.*s", (int)(name - entry->path), entry->path);
    AUTO_CLOSE int parent = file_open_no_links(root, folder, O_PATH | O_DIRECTORY);
    if (parent < 0)
        return entry->kind == PARCEL_REMOVED || error_errno(error, "cannot write %s", entry->path);
    if (entry->kind == PARCEL_FILE)
        return unpack_file(parcel, parent, entry, error);
    if (entry->kind == PARCEL_FOLDER)
        return unpack_folder(parent, entry, error);
    return file_remove_tree(parent, name, error) &&
           (entry->kind == PARCEL_REMOVED || symlinkat(entry->target, parent, name) == 0 ||
            error_errno(error, "cannot make the link %s", entry->path));
}

void parcel_free(struct parcel *parcel)
{
    fd_close(&parcel->fd);
    buffer_free(&parcel->held);
}
