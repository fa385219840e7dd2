#include "workspace/targets.h"

#include "base/buffer.h"
#include "base/path.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* The checker writes "..." for a piece that it does not know, and a double star for any folders. */
static const char *as_pattern(struct arena *arena, const char *path)
{
    AUTO_BUFFER struct buffer pattern = {0};
    while (*path) {
        bool is_open = text_starts_with(path, "...") || text_starts_with(path, "**/");
        buffer_add(&pattern, is_open ? "**" : path, is_open ? 2 : 1);
        path += is_open ? 3 : 1;
    }
    return buffer_copy(arena, &pattern);
}

struct targets targets_from(struct arena *arena, const char *workspace, const struct strings *paths)
{
    struct targets targets = {0};
    EACH (each, paths) {
        const char *path = path_below(*each, workspace);
        if (!path)
            continue;
        /* A file's own name may look like a pattern, so such a one counts both ways. */
        struct item *item = arena_alloc(arena, sizeof *item);
        item->path = path;
        PUSH(arena, &targets.named, item);
        if (strpbrk(path, "*?[") || strstr(path, "..."))
            strings_add(arena, &targets.patterns, as_pattern(arena, path));
    }
    if (targets.named.count)
        qsort(targets.named.items, targets.named.count, sizeof(struct item *), listing_order_items);
    return targets;
}

bool targets_reach(const struct targets *targets, const char *path)
{
    const struct listing *named = &targets->named;
    if (!named->count)
        return false;
    size_t next = listing_seek(named, path);
    if (next < named->count && listing_is_under(named->items[next]->path, path))
        return true;
    EACH (pattern, &targets->patterns)
        if (!fnmatch(*pattern, path, FNM_LEADING_DIR | (strstr(*pattern, "**") ? 0 : FNM_PATHNAME)))
            return true;
    AUTO_BUFFER struct buffer folder = {0};
    buffer_add_text(&folder, path);
    while (!listing_find(named, buffer_text(&folder))) {
        if (!folder.length)
            return false;
        const char *slash = memrchr(folder.bytes, '/', folder.length);
        buffer_truncate(&folder, slash ? (size_t)(slash - folder.bytes) : 0);
    }
    return true;
}
