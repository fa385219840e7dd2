#include "policy/plan/names.h"

#include "base/path.h"
#include "formats/table.h"
#include "policy/settings/workspace.h"

#include <assert.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

enum { ROW_BITS = 64, ROW_SETS = 4, MOST_COPIES = 3 };

struct known_name {
    const char *folder; /* NULL: any */
    const char *pattern;
    bool is_copy;
    struct name_rule rule;
};

static const char *const kind_names[] = {
    [NAME_VCS] = "vcs",           [NAME_PROTECTED] = "protected", [NAME_DEPENDENCY] = "dependency",
    [NAME_VENDORED] = "vendored", [NAME_TEMPLATE] = "template",   [NAME_SECRET] = "secret"};

static struct arena known_arena;
static VECTOR(struct known_name) known;
static pthread_once_t known_once = PTHREAD_ONCE_INIT;
/* A bit for each row, by its pattern's first and last character, so that few have to be tried. */
static uint64_t by_first[UCHAR_MAX + 1][ROW_SETS];
static uint64_t by_last[UCHAR_MAX + 1][ROW_SETS];

static void add_known(const struct row *row)
{
    const char *pattern = path_name(row->word[1]);
    struct known_name name = {.pattern = pattern,
                              .is_copy = text_equal(row->word[0], "copy"),
                              .rule.detail = row->word[2]};
    if (pattern != row->word[1])
        name.folder = path_parent(&known_arena, row->word[1]);
    for (size_t kind = 0; kind < COUNT_OF(kind_names); kind++)
        if (text_equal(kind_names[kind], row->word[0]))
            name.rule.kind = (enum name_kind)kind;
    assert(known.count < (size_t)ROW_BITS * ROW_SETS);
    uint64_t bit = (uint64_t)1 << known.count % ROW_BITS;
    by_first[(unsigned char)*pattern][known.count / ROW_BITS] |= bit;
    by_last[(unsigned char)pattern[strlen(pattern) - 1]][known.count / ROW_BITS] |= bit;
    PUSH(&known_arena, &known, name);
}

static void read_known(void)
{
    struct table table = table_read(&known_arena, NAMES_TABLE);
    /* Qoder CLI's folder may go by another name. */
    add_known(&(struct row){{"protected", workspace_project_name()}});
    EACH (row, &table)
        add_known(row);
}

static struct name_rule find(const char *folder, const char *name, unsigned copies);

/* The rule of the file that this is a copy of, whose name the pattern's first star stands for. */
static struct name_rule find_original(const struct known_name *row, const char *folder,
                                      const char *name, unsigned copies)
{
    const char *star = strchr(row->pattern, '*');
    const char *start = name + (star - row->pattern);
    size_t length = strnlen(start, NAME_MAX);
    while (length && !table_matches(star + 1, start + length))
        length--;
    char original[NAME_MAX + 1];
    *(char *)mempcpy(original, start, length) = '\0';
    struct name_rule rule = find(folder, original, copies + 1);
    if (rule.kind != NAME_SECRET && rule.kind != NAME_TEMPLATE)
        return (struct name_rule){NAME_PLAIN, NULL};
    return (struct name_rule){rule.kind, row->rule.detail ? NULL : rule.detail};
}

static struct name_rule find(const char *folder, const char *name, unsigned copies)
{
    const uint64_t *first = by_first[(unsigned char)*name];
    const uint64_t *last = by_last[(unsigned char)name[*name ? strlen(name) - 1 : 0]];
    for (size_t set = 0; set < ROW_SETS; set++) {
        for (uint64_t bits = (first[set] | by_first['*'][set]) & (last[set] | by_last['*'][set]);
             bits; bits &= bits - 1) {
            const struct known_name *row =
                &known.items[set * ROW_BITS + (size_t)__builtin_ctzll(bits)];
            if ((row->folder && strcmp(row->folder, folder) != 0) ||
                !table_matches(row->pattern, name))
                continue;
            struct name_rule rule = row->is_copy && copies < MOST_COPIES
                                        ? find_original(row, folder, name, copies)
                                        : row->rule;
            if (rule.kind != NAME_PLAIN)
                return rule;
        }
    }
    return (struct name_rule){NAME_PLAIN, NULL};
}

struct name_rule names_find(const char *folder, const char *name)
{
    pthread_once(&known_once, read_known);
    return find(folder, name, 0);
}

struct name_rule names_find_path(struct arena *arena, const char *path)
{
    return names_find(path_name(path_parent(arena, path)), path_name(path));
}

bool names_on_way(struct arena *arena, const char *path, enum name_kind kind)
{
    struct strings steps = text_split(arena, path, "/");
    EACH (step, &steps)
        if (names_find("", *step).kind == kind)
            return true;
    return false;
}
