/* Any bytes, as a parcel from another machine: whatever is unpacked lies in the folder for it. */
#include "fuzz.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "protocol/parcel.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define NUMBER(byte) byte "\0\0\0"
#define HEAD(length, kind) NUMBER(length) NUMBER(kind) "\xed\1\0\0" NUMBER("\0") "\0\0\0\0\0\0\0\0"

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED(HEAD("\x1d", "\2") NUMBER("\1") "a" NUMBER("\0") HEAD("\x1f", "\1")
                  NUMBER("\3") "a/b" NUMBER("\0") NUMBER("\2") "xy" NUMBER("\0")),
    FUZZ_SEED(HEAD("\x1f", "\3") NUMBER("\1") "a" NUMBER("\2") ".." HEAD("\x1f", "\2")
                  NUMBER("\3") "a/b" NUMBER("\0")),
    FUZZ_SEED(HEAD("\x20", "\2") NUMBER("\4") "../b" NUMBER("\0")),
    {0},
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    char top[] = "/dev/shm/parcel-XXXXXX";
    struct parcel parcel = {.fd = memfd_create("parcel", 0)};
    struct parcel_entry entry;
    struct error error;
    if (!mkdtemp(top) || mkdir(path_join(&arena, top, "root"), 0700) < 0 ||
        pwrite(parcel.fd, bytes, length, 0) < 0)
        abort();
    AUTO_CLOSE int root = open(path_join(&arena, top, "root"), O_PATH);
    while (parcel_get(&arena, &parcel, &entry, &error) && entry.kind != PARCEL_END) {
        /* Were the reader to fail, no input may lead further than our own folder. */
        if (*entry.target == '/' || strlen(entry.target) > 2)
            continue;
        if (!text_equal(
                path_below(path_clean(&arena, path_join(&arena, "/top", entry.path)), "/top"),
                entry.path))
            abort();
        if (!parcel_unpack(&parcel, root, &entry, &error))
            break;
    }
    parcel_free(&parcel);
    if (dirents_matches(&arena, top, "*").count != 1 || !file_remove_tree(AT_FDCWD, top, &error))
        abort();
    return 0;
}
