#include "workspace/holes.h"

enum { STAT_BLOCK = 512, SMALLEST_HOLE = 4096 };

bool holes_suspected(const struct stat *status)
{
    return S_ISREG(status->st_mode) &&
           status->st_size - SMALLEST_HOLE >= status->st_blocks * STAT_BLOCK;
}

void holes_read(struct arena *arena, int fd, struct item *item)
{
    struct spans found = {0};
    item->spans = NULL;
    for (off_t at = 0, size = (off_t)item->size; at < size;) {
        off_t start = lseek(fd, at, SEEK_DATA);
        if (start >= size || (start < 0 && errno == ENXIO))
            break;
        off_t end = start < at ? -1 : lseek(fd, start, SEEK_HOLE);
        if (end <= start)
            return;
        at = SMALLER(end, size);
        PUSH(arena, &found, (struct span){(uint64_t)start, (uint64_t)(at - start)});
        found.bytes += (uint64_t)(at - start);
    }
    if (found.bytes < item->size) {
        item->spans = arena_alloc(arena, sizeof found);
        *item->spans = found;
    }
}

struct span holes_span(const struct item *item, size_t index)
{
    if (index >= (item->spans ? item->spans->count : 1))
        return (struct span){.start = item->size};
    return item->spans ? item->spans->items[index] : (struct span){.length = item->size};
}
