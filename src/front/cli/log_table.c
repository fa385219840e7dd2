#include "front/cli/log_table.h"

#include "base/line.h"
#include "base/path.h"

#include <stdio.h>

enum { TIME, WORKSPACE, AGENT, BACKEND, CLASS, DECISION, STATUS, COMMAND, COLUMNS };
enum { ROWS_AT_ONCE = 1000 };

_Static_assert((int)COLUMNS == LOG_COLUMNS, "a row has a cell for each column");

static const char *field(const struct json *record, const char *key)
{
    const struct json *value = json_get(record, key);
    return value && value->text ? value->text : "-";
}

static const char *describe_refusal(struct arena *arena, const struct json *record)
{
    const char *place =
        text_equal(field(record, "host"), "*")
            ? "further hosts"
            : arena_format(arena, "%s:%s", field(record, "host"), field(record, "port"));
    if (json_number(json_get(record, "count"), 1) > 1)
        return arena_format(arena, "(%s connections to %s)", field(record, "count"), place);
    return arena_format(arena, "(connection to %s)", place);
}

static const char *describe(struct arena *arena, const struct json *record)
{
    if (json_get(record, "host"))
        return describe_refusal(arena, record);
    if (json_get(record, "server") && !json_first(json_get(record, "command")))
        return arena_format(arena, "(%s: %s)", field(record, "server"),
                            json_get_text(record, "tool") ?: "some tools are withheld");
    if (json_get(record, "tool"))
        return arena_format(arena, "(the tool %s)", field(record, "tool"));
    if (text_equal(field(record, "event"), "changes"))
        return arena_format(arena, "(changed files: %s)", field(record, "changedCount"));
    struct strings words = {0};
    JSON_EACH (word, json_get(record, "command"))
        if (json_text(word))
            strings_add(arena, &words, json_text(word));
    return words.count ? strings_quote(arena, &words) : "(a shell)";
}

static struct log_row make_row(struct arena *arena, const struct json *record)
{
    bool escalated = json_is_true(json_get(record, "escalate"));
    struct log_row row = {{
        [TIME] = field(record, "time"),
        [WORKSPACE] = path_name(field(record, "workspace")),
        [AGENT] = json_get_text(record, "user") ?: field(record, "agent"),
        [BACKEND] = field(record, "backend"),
        [CLASS] = field(record, "class"),
        [DECISION] =
            arena_format(arena, "%s%s", field(record, "decision"), escalated ? " (escalate)" : ""),
        [STATUS] = field(record, "status"),
        [COMMAND] = describe(arena, record),
    }};
    for (int column = 0; column < COLUMNS; column++)
        row.cells[column] = line_printable(arena, row.cells[column]);
    return row;
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += ((unsigned char)*text & 0xc0) != 0x80;
    return width;
}

void log_table_flush(struct log_table *table)
{
    int *widths = table->widths;
    EACH (row, &table->rows)
        for (int column = 0; column < COMMAND; column++)
            widths[column] = LARGER(widths[column], width_of(row->cells[column]));
    EACH (row, &table->rows) {
        for (int column = 0; column < COMMAND; column++)
            printf("%s%*s", row->cells[column], widths[column] - width_of(row->cells[column]) + 2,
                   "");
        puts(row->cells[COMMAND]);
    }
    arena_free(&table->arena);
    table->rows = (__typeof__(table->rows)){0};
}

void log_table_add(struct log_table *table, const struct json *record)
{
    static const struct log_row heading = {
        {"TIME", "WORKSPACE", "AGENT", "BACKEND", "CLASS", "DECISION", "STATUS", "COMMAND"}};
    if (!table->has_heading)
        PUSH(&table->arena, &table->rows, heading);
    table->has_heading = true;
    PUSH(&table->arena, &table->rows, make_row(&table->arena, record));
    if (table->rows.count == ROWS_AT_ONCE)
        log_table_flush(table);
}
