/* The description of the user's terminal, which a newer one keeps in the home folder, and which
 * few images have. */
#include "base/path.h"
#include "policy/plan/place.h"

#include <string.h>

static bool is_compiled(const char *bytes, size_t length)
{
    return length > 2 && (memcmp(bytes, "\x1a\x01", 2) == 0 || memcmp(bytes, "\x1e\x02", 2) == 0);
}

void terminfo_add(struct draft *draft)
{
    struct arena *arena = draft->arena;
    const char *terminal = text_from_environment("TERM");
    if (!terminal || *terminal == '.' || terminal[text_name_length(terminal, "_-+.")])
        return;
    const char *entry = arena_format(arena, "%c/%s", *terminal, terminal);
    const char *own = text_from_environment("TERMINFO");
    const char *more = text_from_environment("TERMINFO_DIRS");
    const char *system = "/etc/terminfo:/lib/terminfo:/usr/share/terminfo";
    struct strings folders = text_split(
        arena,
        arena_format(arena, "%s:%s/.terminfo:%s:%s", own ? own : "", draft->settings->home,
                     more ? more : "", draft->plan->target.root == ROOT_HOST ? "" : system),
        ":");
    EACH (folder, &folders) {
        struct place place;
        size_t length;
        const char *path = **folder == '/' ? path_join(arena, *folder, entry) : NULL;
        const char *bytes = home_read_file(draft, path, &place, &length);
        if (bytes && is_compiled(bytes, length)) {
            home_put_file(draft, path_join(arena, ".terminfo", entry), bytes, length);
            return;
        }
    }
}
