#include "base/past_workspace.h"

#include "base/path.h"
#include "base/state.h"

const char *past_workspace_around(struct arena *arena, const char *real)
{
    static const char *const system[] = {"/usr", "/etc", "/bin", "/sbin", "/lib", "/nix/store"};
    for (size_t i = 0; i < COUNT_OF(system); i++)
        if (path_within(real, system[i]))
            return NULL;
    const char *home = path_resolve(arena, state_home_folder(arena));
    const char *all = path_parent(arena, state_workspace_folder(arena, real));
    for (; !path_within(home, real); real = path_parent(arena, real))
        if (access(path_join(arena, all, state_workspace_id(arena, real)), F_OK) == 0)
            return real;
    return NULL;
}
