#include "runtimes/docker/attach.h"

#include <string.h>

enum { STREAM_OUTPUT = 1 };

static void take_header_byte(struct attach *attach, unsigned char byte)
{
    attach->header[attach->header_length++] = byte;
    if (attach->header_length < ATTACH_HEADER_SIZE)
        return;
    attach->header_length = 0;
    for (size_t i = 4; i < ATTACH_HEADER_SIZE; i++)
        attach->left = attach->left << 8 | attach->header[i];
}

size_t attach_unwrap(struct attach *attach, unsigned char *bytes, size_t length)
{
    size_t kept = 0;
    for (size_t at = 0; at < length;) {
        if (!attach->left) {
            take_header_byte(attach, bytes[at++]);
            continue;
        }
        size_t part = SMALLER(attach->left, length - at);
        size_t used = attach->errors->length;
        if (attach->header[0] == STREAM_OUTPUT) {
            memmove(bytes + kept, bytes + at, part);
            kept += part;
        } else if (used < ATTACH_ERRORS_LIMIT) {
            buffer_add(attach->errors, bytes + at, SMALLER(part, ATTACH_ERRORS_LIMIT - used));
        }
        at += part;
        attach->left -= part;
    }
    return kept;
}

ssize_t attach_read(void *context, void *bytes, size_t size)
{
    struct attach *attach = context;
    ssize_t got = read(attach->fd, bytes, size);
    attach->has_ended = got == 0 || (got < 0 && errno == ECONNRESET);
    if (got <= 0)
        return got;
    size_t kept = attach_unwrap(attach, bytes, (size_t)got);
    if (kept)
        return (ssize_t)kept;
    errno = EAGAIN;
    return -1;
}
