#include "front/agents/host_program.h"

#include "base/path.h"
#include "base/process.h"
#include "policy/managed/bounds.h"
#include "runtimes/runtime.h"

#include <string.h>

const char *host_program_find(struct arena *arena, const struct settings *settings,
                              const char *name)
{
    if (!strchr(name, '/'))
        return process_find(arena, name, &settings->writable);
    return access(name, F_OK) == 0 ? path_join(arena, settings->folder, name) : NULL;
}

bool host_program_is_used(struct arena *arena, const struct settings *settings, const char *path)
{
    if (!settings->backend.value && !settings->image.value)
        return path || !settings->recipe;
    const struct runtime *first = *runtime_candidates(arena, settings);
    return first && runtime_foresee(arena, first, settings).root == ROOT_HOST;
}

/* With a package of npm comes the folder in which its dependencies lie. */
void host_program_show(struct arena *arena, struct settings *settings, const char *path)
{
    const char *real = path_resolve(arena, path);
    const char *packages = strstr(real, "/node_modules/");
    const char *origin = BOUNDS_AGENT_ORIGIN;
    settings->needs_host_programs = !settings->image.value;
    /* A link there could lead to anything. */
    if (path_within_any(real, &settings->writable) ||
        path_within_any(path_resolve(arena, path_parent(arena, path)), &settings->writable) ||
        path_within_any(path_clean(arena, path), &settings->writable))
        return;
    if (packages)
        PUSH(arena, &settings->read_paths,
             (struct setting){
                 arena_format(arena, "%.*s/node_modules", (int)(packages - real), real), origin});
    PUSH(arena, &settings->read_paths, (struct setting){path, origin});
}
