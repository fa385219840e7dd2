/* Docker's attach stream: a container's two outputs, in frames behind eight-byte headers. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

enum { ATTACH_HEADER_SIZE = 8, ATTACH_ERRORS_LIMIT = 8 * 1024 };

struct attach {
    int fd;
    struct buffer *errors; /* takes the start of the standard error */
    unsigned char header[ATTACH_HEADER_SIZE];
    size_t header_length;
    size_t left; /* of the frame whose header is whole */
    bool has_ended;
};

/* Keeps only the standard output, at the start of `bytes`, and returns its length. */
size_t attach_unwrap(struct attach *attach, unsigned char *bytes, size_t length);
/* As a link's read(). */
ssize_t attach_read(void *context, void *bytes, size_t size);
