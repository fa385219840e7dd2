#include "base/path.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "run/audit/audit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TIME, WORKSPACE, BACKEND, CLASS, DECISION, STATUS, COMMAND, COLUMNS };

struct log_row {
    const char *cells[COLUMNS];
};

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

static void print_table(struct arena *arena, struct json *const *records, size_t count)
{
    VECTOR(struct log_row) rows = {0};
    PUSH(arena, &rows,
         (struct log_row){
             {"TIME", "WORKSPACE", "BACKEND", "CLASS", "DECISION", "STATUS", "COMMAND"}});
    for (size_t i = 0; i < count; i++)
        PUSH(arena, &rows, make_row(arena, records[i]));
    int widths[COLUMNS] = {0};
    EACH (row, &rows)
        for (int column = 0; column < COMMAND; column++)
            widths[column] = LARGER(widths[column], width_of(row->cells[column]));
    EACH (row, &rows) {
        for (int column = 0; column < COMMAND; column++)
            printf("%s%*s", row->cells[column], widths[column] - width_of(row->cells[column]) + 2,
                   "");
        puts(row->cells[COMMAND]);
    }
}

static bool read_options(char **arguments, bool *json, size_t *last, struct error *error)
{
    for (; *arguments; arguments++) {
        const char *count = text_after(*arguments, "--last=");
        if (text_equal(*arguments, "--last"))
            count = arguments[1] ? *++arguments : "";
        if (count && (!*count || count[strspn(count, "0123456789")]))
            return error_set(error, "--last takes a number of records, such as --last 20");
        if (count)
            *last = strtoul(count, NULL, 10);
        else if (text_equal(*arguments, "--json"))
            *json = true;
        else
            return error_set(error, "log does not take %s; see qodersbx log --help", *arguments);
    }
    return true;
}

static int run(struct arena *arena, char **arguments)
{
    bool json = false;
    size_t last = SIZE_MAX;
    struct audit_log log;
    struct error error;
    if (!read_options(arguments, &json, &last, &error) || !audit_read(arena, &log, &error))
        return say_error(&error);
    if (log.unreadable)
        event_warning("left out %zu of the log's records: damaged, or written by a later qodersbx",
                      log.unreadable);
    if (!log.records.count) {
        if (!json)
            event_notice("the audit log is empty");
        return 0;
    }
    size_t count = SMALLER(last, log.records.count);
    struct json *const *records = log.records.items + log.records.count - count;
    if (json)
        for (size_t i = 0; i < count; i++)
            subcommand_print_json(records[i], JSON_ONE_LINE);
    else
        print_table(arena, records, count);
    return 0;
}

const struct subcommand cmd_log = {
    .name = "log",
    .usage = "[--json] [--last N]",
    .summary = "Show the audit log: runs, refusals, escalations and refused hosts",
    .details = "  --json    One object a line, with the findings and reasons\n"
               "  --last N  Only the newest N records\n",
    .run = run,
};
