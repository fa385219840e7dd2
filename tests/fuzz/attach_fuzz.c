/* However the stream is cut into reads, the same bytes come out, and errors stay bounded. */
#include "tests/fuzz/fuzz.h"

#include "runtimes/docker/attach.h"

#include <stdlib.h>
#include <string.h>

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("\1\0\0\0\0\0\0\5hello\2\0\0\0\0\0\0\4oops\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\1!"),
    FUZZ_SEED("\1\0\0\0\377\377\377\377endless"),
    {0},
};

static void unwrap(const uint8_t *bytes, size_t length, size_t step, struct buffer *output,
                   struct buffer *errors)
{
    struct attach attach = {.errors = errors};
    for (size_t at = 0; at < length; at += step) {
        size_t part = SMALLER(step, length - at);
        unsigned char *room = (unsigned char *)buffer_reserve(output, part);
        memcpy(room, bytes + at, part);
        buffer_commit(output, attach_unwrap(&attach, room, part));
    }
}

static bool differ(const struct buffer *a, const struct buffer *b)
{
    return a->length != b->length || memcmp(buffer_text(a), buffer_text(b), a->length) != 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_BUFFER struct buffer whole = {0};
    AUTO_BUFFER struct buffer whole_errors = {0};
    AUTO_BUFFER struct buffer cut = {0};
    AUTO_BUFFER struct buffer cut_errors = {0};
    unwrap(bytes, length, length, &whole, &whole_errors);
    unwrap(bytes, length, 1 + length % 11, &cut, &cut_errors);
    if (differ(&whole, &cut) || differ(&whole_errors, &cut_errors) ||
        whole_errors.length > ATTACH_ERRORS_LIMIT)
        abort();
    return 0;
}
