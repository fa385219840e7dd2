/* Which programs on PATH the host may run. */
#include "base/past_workspace.h"
#include "base/path.h"
#include "base/process.h"
#include "base/stalled.h"

#include <sys/stat.h>

static bool passes_through(struct arena *arena, const char *path, const struct strings *writable)
{
    for (; !text_equal(path, "/"); path = path_parent(arena, path)) {
        const char *real = path_resolve(arena, path);
        if (path_within_any(real, writable) ||
            (writable->count && past_workspace_around(arena, real)))
            return true;
    }
    return false;
}

const char *process_find(struct arena *arena, const char *name, const struct strings *writable)
{
    const char *search = text_from_environment("PATH");
    struct strings folders = text_split(arena, search ? search : "/usr/bin:/bin", ":");
    EACH (folder, &folders) {
        const char *path = path_join(arena, *folder, name);
        struct stat status;
        if (*path == '/' && !stalled_on_way(path) && stat(path, &status) == 0 &&
            S_ISREG(status.st_mode) && access(path, X_OK) == 0 &&
            !passes_through(arena, path, writable))
            return path;
    }
    return NULL;
}

const char *process_safe_path(struct arena *arena, const struct strings *writable)
{
    const char *search = text_from_environment("PATH");
    struct strings folders = text_split(arena, search ? search : "", ":");
    struct strings safe = {0};
    EACH (folder, &folders)
        if (**folder == '/' && !stalled_on_way(*folder) &&
            !passes_through(arena, *folder, writable))
            strings_add(arena, &safe, *folder);
    return safe.count ? strings_join(arena, &safe, ":") : "/usr/bin:/bin";
}

struct strings process_safe_environment(struct arena *arena, const struct strings *writable,
                                        const char *dropped)
{
    struct strings environment = {0};
    strings_add(arena, &environment,
                arena_format(arena, "PATH=%s", process_safe_path(arena, writable)));
    for (char **entry = environ; *entry; entry++)
        if (!text_starts_with(*entry, "PATH=") && !(dropped && text_starts_with(*entry, dropped)))
            strings_add(arena, &environment, arena_copy(arena, *entry));
    return environment;
}
