#include "workspace/targets.h"

#include "base/buffer.h"
#include "base/path.h"
#include "workspace/listing.h"

#include <fnmatch.h>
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
        map_add(arena, &targets.named, path);
        if (strpbrk(path, "*?[") || strstr(path, "..."))
            strings_add(arena, &targets.patterns, as_pattern(arena, path));
        while (*path && map_add(arena, &targets.folders, path = listing_parent(arena, path)))
            continue;
    }
    return targets;
}

bool targets_affect(const struct targets *targets, const char *path)
{
    if (map_get(&targets->named, path) || map_get(&targets->folders, path))
        return true;
    EACH (pattern, &targets->patterns)
        if (!fnmatch(*pattern, path, FNM_LEADING_DIR | (strstr(*pattern, "**") ? 0 : FNM_PATHNAME)))
            return true;
    for (const char *end = path; end; end = *end ? strchr(end + 1, '/') : NULL)
        if (map_get_part(&targets->named, path, (size_t)(end - path)))
            return true;
    return false;
}
