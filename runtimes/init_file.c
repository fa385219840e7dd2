/* The static init is compiled into this program, and written out under its hash. */
#include "runtimes/runtime.h"

#include "base/embedded.h"
#include "base/state.h"

EMBED(init_program, BUILD_FOLDER "/init");
EMBED(init_hash, BUILD_FOLDER "/init.sha256");

const char *runtime_init_path(struct arena *arena, struct error *error)
{
    const char *path = arena_format(arena, "%s/files/init-%.32s", state_folder(arena), init_hash);
    return state_store_file(path, init_program, EMBEDDED_SIZE(init_program), 0555, error) ? path
                                                                                          : NULL;
}
