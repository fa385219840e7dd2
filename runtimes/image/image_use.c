#include "runtimes/image/image_use.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#define FOLDER "images"

void image_use_note(const char *workspace, const struct image *image)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folder = path_join(&arena, state_workspace_folder(&arena, workspace), FOLDER);
    const char *path = path_join(&arena, folder, image->id);
    struct error ignored;
    if (utimensat(AT_FDCWD, path, NULL, 0) < 0 && state_make_folder(folder, &ignored))
        file_replace_cache(path, image->reference, strlen(image->reference));
}

struct image_uses image_use_read(struct arena *arena, const char *folder)
{
    struct image_uses uses = {0};
    struct strings paths = dirents_paths(arena, path_join(arena, folder, FOLDER), DT_REG);
    EACH (path, &paths) {
        struct stat status;
        const char *reference = file_read(arena, *path, PATH_MAX, NULL);
        if (reference && stat(*path, &status) == 0)
            PUSH(arena, &uses, (struct image_use){path_name(*path), reference, status.st_mtime});
    }
    return uses;
}
