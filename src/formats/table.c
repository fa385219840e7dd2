#include "formats/table.h"

#include "base/embedded.h"
#include "base/path.h"

#include <assert.h>
#include <string.h>

static struct row read_row(char *line)
{
    struct row row = {0};
    for (size_t i = 0; i < ROW_WORDS; i++) {
        while (*line == ' ')
            line++;
        if (!*line)
            break;
        row.word[i] = line;
        line = strchrnul(line, ' ');
        if (*line && i + 1 < ROW_WORDS)
            *line++ = '\0';
    }
    return row;
}

/* Every run reads every table, so nothing is copied twice. */
struct table table_read(struct arena *arena, const char *name)
{
    const struct embedded_file *file = embedded_find(name);
    assert(file);
    char *text = arena_copy_bytes(arena, file->bytes, file->length);
    struct table table = {.capacity = 1};
    for (char *end = text; (end = strchr(end, '\n')); table.capacity++)
        *end++ = '\0';
    table.items = arena_alloc(arena, table.capacity * sizeof *table.items);
    for (char *line = text, *next; line < text + file->length; line = next) {
        next = line + strlen(line) + 1;
        if (*line && *line != '#')
            table.items[table.count++] = read_row(line);
    }
    return table;
}

const char *table_rest(struct arena *arena, const struct row *row)
{
    return row->word[2] ? arena_format(arena, "%s %s", row->word[1], row->word[2]) : row->word[1];
}

bool table_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

const char *table_path(struct arena *arena, const char *home, const char *written)
{
    if (*written == '~')
        return path_join(arena, home, written + 1 + (written[1] == '/'));
    if (*written != '$')
        return written;
    bool braced = written[1] == '{';
    const char *name = written + 1 + braced;
    size_t length = strcspn(name, ":/");
    const char *rest = braced ? strchrnul(name, '}') + 1 : name + length;
    const char *start = text_from_environment(arena_copy_bytes(arena, name, length));
    if (!start || *start != '/') {
        if (!braced)
            return NULL;
        const char *fallback = name + length + strlen(":-");
        start = table_path(arena, home,
                           arena_copy_bytes(arena, fallback, (size_t)(rest - 1 - fallback)));
    }
    return start ? path_clean(arena, path_join(arena, start, rest + (*rest == '/'))) : NULL;
}
