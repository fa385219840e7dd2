#include "base/embedded.h"

#include <assert.h>

const struct embedded_file *embedded_find(const char *name)
{
    for (const struct embedded_file *file = embedded_files; file->name; file++)
        if (text_equal(file->name, name))
            return file;
    return NULL;
}

struct strings embedded_rows(struct arena *arena, const char *name)
{
    const struct embedded_file *file = embedded_find(name);
    assert(file);
    struct strings lines = text_split(arena, file->bytes, "\n");
    struct strings rows = {0};
    EACH (line, &lines)
        if (**line != '#')
            strings_add(arena, &rows, *line);
    return rows;
}
