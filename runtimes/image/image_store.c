#include "runtimes/image/image_store.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/state.h"

#include <inttypes.h>
#include <sys/random.h>

const char *image_store_cache_folder(struct arena *arena)
{
    return path_join(arena, state_folder(arena), "images-1");
}

const char *image_store_reader_name(struct arena *arena)
{
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        number = clock_ms() << 22 | (uint64_t)getpid();
    return arena_format(arena, "qodersbx-reader-%016" PRIx64, number);
}
