/* A listing that reads at all is in order and stays inside the workspace. */
#include "fuzz.h"

#include "checkpoint/checksum.h"
#include "checkpoint/manifest.h"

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
    {0},
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer file = {0};
    buffer_add_text(&file, "qodersbx checkpoint 1\n");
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
        return 0;
    for (size_t i = 1; i < manifest.listing.count; i++) {
        const char *path = manifest.listing.items[i]->path;
        const char *framed = arena_format(&arena, "/%s/", path);
        if (listing_order(manifest.listing.items[i - 1]->path, path) >= 0 ||
            strstr(framed, "/../") || strstr(framed, "//"))
            abort();
    }
    return 0;
}
