#include "plan/names.h"

#include "plan/table.h"
#include "util/path.h"

#include <pthread.h>
#include <string.h>

struct known_name {
    const char *folder; /* NULL: any */
    const char *pattern;
    char first; /* of a name that fits, or '*' */
    char last;
    struct name_rule rule;
};

static const char *const kind_names[] = {
    [NAME_VCS] = "vcs",           [NAME_PROTECTED] = "protected", [NAME_DEPENDENCY] = "dependency",
    [NAME_VENDORED] = "vendored", [NAME_TEMPLATE] = "template",   [NAME_SECRET] = "secret"};

static struct arena known_arena;
static VECTOR(struct known_name) known;
static pthread_once_t known_once = PTHREAD_ONCE_INIT;

static void read_known(void)
{
    struct table table = table_read(&known_arena, NAMES_TABLE);
    EACH (row, &table) {
        const char *pattern = path_name(row->word[1]);
        struct known_name name = {.pattern = pattern,
                                  .first = pattern[0],
                                  .last = pattern[strlen(pattern) - 1],
                                  .rule.detail = row->word[2]};
        if (pattern != row->word[1])
            name.folder = path_parent(&known_arena, row->word[1]);
        for (size_t kind = 0; kind < COUNT_OF(kind_names); kind++)
            if (text_equal(kind_names[kind], row->word[0]))
                name.rule.kind = (enum name_kind)kind;
        PUSH(&known_arena, &known, name);
    }
}

struct name_rule names_find(const char *folder, const char *name)
{
    pthread_once(&known_once, read_known);
    char last = name[*name ? strlen(name) - 1 : 0];
    EACH (row, &known)
        if ((row->first == *name || row->first == '*') && (row->last == last || row->last == '*') &&
            (!row->folder || strcmp(row->folder, folder) == 0) && table_matches(row->pattern, name))
            return row->rule;
    return (struct name_rule){NAME_PLAIN, NULL};
}

struct name_rule names_find_path(struct arena *arena, const char *path)
{
    return names_find(path_name(path_parent(arena, path)), path_name(path));
}
