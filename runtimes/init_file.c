/* The static init is compiled into this program, and written out under its hash. So is the library
 * of guest/statx. */
#include "runtimes/runtime.h"

#include "base/embedded.h"
#include "base/state.h"

EMBED(init_program, BUILD_FOLDER "/init");
EMBED(init_hash, BUILD_FOLDER "/init.sha256");
EMBED(statx_library, BUILD_FOLDER "/statx.so");

const char *runtime_init_path(struct arena *arena, struct error *error)
{
    const char *path = arena_format(arena, "%s/files/init-%.32s", state_folder(arena), init_hash);
    return state_store_file(path, init_program, EMBEDDED_SIZE(init_program), 0555, error) ? path
                                                                                          : NULL;
}

const char *runtime_statx_path(struct arena *arena, struct error *error)
{
    size_t size = EMBEDDED_SIZE(statx_library);
    const char *path = state_file_path(arena, statx_library, size);
    return state_store_file(path, statx_library, size, 0555, error) ? path : NULL;
}
