#include "runtimes/image/store.h"

#include "util/clock.h"
#include "util/path.h"
#include "util/state.h"

#include <inttypes.h>
#include <sys/random.h>

const char *store_cache_folder(struct arena *arena)
{
    return path_join(arena, state_folder(arena), "images-1");
}

const char *store_reader_name(struct arena *arena)
{
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        number = clock_ms() << 22 | (uint64_t)getpid();
    return arena_format(arena, "qodersbx-reader-%016" PRIx64, number);
}
