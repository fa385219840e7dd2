/* Apart from dirents.c, since the static init cannot link glob(). */
#include "base/buffer.h"
#include "base/dirents.h"

#include <glob.h>
#include <string.h>

struct strings dirents_matches(struct arena *arena, const char *folder, const char *pattern)
{
    AUTO_BUFFER struct buffer whole = {0};
    for (const char *at = folder; *at; at++)
        buffer_format(&whole, strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
    buffer_format(&whole, "/%s", pattern);
    struct strings paths = {0};
    glob_t found = {0};
    if (*pattern && glob(buffer_text(&whole), 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            strings_add(arena, &paths, arena_copy(arena, found.gl_pathv[i]));
    globfree(&found);
    return paths;
}
