/* A listing that reads at all is in order and stays inside the workspace. */
#include "fuzz.h"

#include "base/checksum.h"
#include "workspace/manifest.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

/* What follows the first line, without the checksum. */
const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("\5\0\2hi\1\1\1\3"
              "\0\0\3"),
    FUZZ_SEED("\5\0\0\1\0\4"
              "\0\0\2"
              "\1\1\2/a\244\203\2\0\0\3\7\7\7\7\1\0\7"
              "\1\0\1l\377\303\2\0\0\0\2.."),
    /* Format 2, from the items' count on: a sparse file with an attribute. */
    FUZZ_SEED("\4"
              "\0\0\3"
              "\1\0\1s\244\203\2\0\0\0\77\7\7\7\1\0\7"
              "\6\7a\0\1\0\0\0v\2\1\2\3\4"),
    {0},
};

static void check_spans(const struct item *item)
{
    uint64_t end = 0;
    for (size_t i = 0; item->spans && i < item->spans->count; i++) {
        struct span span = item->spans->items[i];
        if (span.start < end || !span.length || span.start + span.length > item->size)
            abort();
        end = span.start + span.length;
    }
}

static void read_after(const struct buffer *head, const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer file = {0};
    buffer_add(&file, head->bytes, head->length);
    buffer_add(&file, bytes, length);
    uint64_t sum = htole64(checksum_add(0, file.bytes, file.length));
    buffer_add(&file, &sum, sizeof sum);

    struct item base[] = {{.path = "", .mode = S_IFDIR},
                          {.path = "d", .mode = S_IFDIR},
                          {.path = "d/f", .mode = S_IFREG}};
    struct manifest manifest = {0};
    for (size_t i = 0; i < COUNT_OF(base); i++)
        PUSH(&arena, &manifest.base_listing, &base[i]);
    struct error error;
    if (!manifest_read_head(&arena, &file, &manifest, &error) ||
        !manifest_read_listing(&arena, &file, &manifest, &error))
        return;
    for (size_t i = 1; i < manifest.listing.count; i++) {
        const char *path = manifest.listing.items[i]->path;
        const char *framed = arena_format(&arena, "/%s/", path);
        if (listing_order(manifest.listing.items[i - 1]->path, path) >= 0 ||
            strstr(framed, "/../") || strstr(framed, "//"))
            abort();
        check_spans(manifest.listing.items[i]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_BUFFER struct buffer head = {0};
    buffer_add_text(&head, "qodersbx checkpoint 1\n");
    read_after(&head, bytes, length);
    /* The head of format 2 has a checksum of its own. A count of 0 and the last checksum follow. */
    buffer_truncate(&head, 0);
    manifest_write(&(struct manifest){.reason = ""}, &head);
    buffer_truncate(&head, head.length - 1 - sizeof(uint64_t));
    read_after(&head, bytes, length);
    return 0;
}
