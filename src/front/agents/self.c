#include "front/agents/self.h"

#include "base/file.h"
#include "base/path.h"
#include "base/state.h"

#include <string.h>

#define RUNNING "/proc/self/exe"
enum { MAX_PROGRAM_BYTES = 256 << 20 };

const char *self_path(struct arena *arena, struct error *error)
{
    const char *path = path_real(arena, RUNNING);
    if (!path)
        error_errno(error, "cannot find this program's own file");
    return path;
}

bool self_is_at(struct arena *arena, const char *path)
{
    size_t length;
    size_t other_length;
    const char *own = file_read(arena, RUNNING, MAX_PROGRAM_BYTES, &length);
    const char *other = own ? file_read(arena, path, MAX_PROGRAM_BYTES, &other_length) : NULL;
    return other && length == other_length && memcmp(own, other, length) == 0;
}

/* Not among the generated files, which `clean` removes while a hook still names the copy. */
static const char *copy(struct arena *arena, struct error *error)
{
    size_t length;
    const char *content = file_read(arena, RUNNING, MAX_PROGRAM_BYTES, &length);
    if (!content) {
        error_errno(error, "cannot read this program's own file");
        return NULL;
    }
    const char *digest = path_name(state_file_path(arena, content, length));
    const char *folder = arena_format(arena, "%s/programs/%.16s", state_folder(arena), digest);
    const char *path = path_join(arena, folder, "qodersbx");
    bool stored = state_make_folder(state_folder(arena), error) &&
                  state_make_folder(folder, error) &&
                  state_store_file(path, content, length, 0700, error);
    return stored ? path : NULL;
}

const char *self_safe_path(struct arena *arena, const struct strings *writable, struct error *error)
{
    const char *path = self_path(arena, error);
    bool is_exposed =
        path && path_within_any(path, writable) && !path_within(path, state_folder(arena));
    return is_exposed ? copy(arena, error) : path;
}
