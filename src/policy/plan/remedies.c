#include "policy/plan/remedies.h"

#include "base/path.h"
#include "formats/table.h"

static const char table_name[] = "config/remedies.txt";

static bool is_in_use(const struct settings *settings, const char *options)
{
    const char *preset = text_after(options, "--preset ");
    return preset && strings_contain(&settings->presets, preset);
}

struct remedy remedies_for_path(struct arena *arena, const struct settings *settings,
                                const char *path)
{
    struct table table = table_read(arena, table_name);
    EACH (row, &table) {
        const char *named = text_equal(row->word[0], "path")
                                ? table_path(arena, settings->home, row->word[1])
                                : NULL;
        if (named && path_within(path, named) && !is_in_use(settings, row->word[2]))
            return (struct remedy){named, row->word[2]};
    }
    return (struct remedy){0};
}

const char *remedies_for_host(struct arena *arena, const struct settings *settings,
                              const char *name)
{
    struct table table = table_read(arena, table_name);
    EACH (row, &table)
        if (text_equal(row->word[0], "host") && table_matches(row->word[1], name) &&
            !is_in_use(settings, row->word[2]))
            return row->word[2];
    return NULL;
}
