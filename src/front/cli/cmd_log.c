#include "base/clock.h"
#include "base/units.h"
#include "front/cli/log_table.h"
#include "front/cli/moment.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/session_view.h"
#include "front/cli/subcommand.h"
#include "run/audit/audit_reader.h"

#include <poll.h>

enum { FOLLOW_MS = 200 };

struct log_job {
    const char *workspace; /* NULL lets all through, as with the next two */
    const char *agent;
    const char *session;
    time_t since; /* 0 too */
    time_t until;
    uint64_t last;
    bool json;
    bool follows;
    bool reports;

    struct audit_reader reader;
    uint64_t found;
    uint64_t skipped; /* of the first that are found */
    struct log_table table;
    struct report report;
};

static bool fits(const char *wanted, const struct json *record, const char *key)
{
    return !wanted || text_equal(wanted, json_get_text(record, key));
}

static bool is_in_time(const struct log_job *job, const struct json *record)
{
    if (!job->since && !job->until)
        return true;
    time_t start = clock_read_rfc3339(json_get_text(record, "time"));
    double end = (double)start + json_number(json_get(record, "durationMs"), 0) / 1000;
    return end >= (double)job->since && (!job->until || start < job->until);
}

static bool is_wanted(const struct log_job *job, const struct json *record)
{
    /* A grant is of no one session. */
    bool is_shared = job->reports && json_get(record, "hosts");
    return fits(job->workspace, record, "workspace") && is_in_time(job, record) &&
           (is_shared ||
            (fits(job->agent, record, "agent") && fits(job->session, record, "session")));
}

static void count_record(void *context, const struct json *record)
{
    struct log_job *job = context;
    job->found += is_wanted(job, record);
}

static void show_record(void *context, const struct json *record)
{
    struct log_job *job = context;
    if (!is_wanted(job, record))
        return;
    if (job->reports)
        report_add(&job->report, record);
    else if (job->found++ < job->skipped)
        return;
    else if (job->json)
        subcommand_print_json(record, JSON_ONE_LINE);
    else
        log_table_add(&job->table, record);
}

static void show_session(void *context, struct session_report *session)
{
    struct log_job *job = context;
    AUTO_ARENA struct arena arena = {0};
    if (!job->until)
        session_view_refresh(&arena, session);
    if (job->json) {
        putchar(job->found ? ',' : '[');
        subcommand_print_json(session_view_json(&arena, session), JSON_ONE_LINE);
    } else {
        fputs(job->found ? "\n" : "", stdout);
        session_view_print(&arena, session);
    }
    job->found++;
}

/* For --last: counts back from the newest file until there are enough records. */
static bool find_first_file(struct log_job *job, size_t *first, struct error *error)
{
    for (*first = job->reader.old.count;; --*first) {
        if (!audit_reader_visit(&job->reader, *first, *first, count_record, job, error))
            return false;
        if (!*first || job->found >= job->last)
            break;
    }
    job->skipped = job->found - SMALLER(job->found, job->last);
    job->found = job->reader.unreadable = 0;
    return true;
}

static void flush(struct log_job *job)
{
    log_table_flush(&job->table);
    fflush(stdout);
    if (job->reader.unreadable)
        event_warning("left out %zu of the log's records: damaged, or written by a later qodersbx",
                      job->reader.unreadable);
    job->reader.unreadable = 0;
}

static bool show(struct log_job *job, struct error *error)
{
    struct audit_reader *reader = &job->reader;
    size_t first = 0;
    job->report = (struct report){.deliver = show_session, .context = job};
    bool is_read = audit_reader_open(reader, job->since, error) &&
                   (job->last == UINT64_MAX || find_first_file(job, &first, error)) &&
                   audit_reader_visit(reader, first, reader->old.count, show_record, job, error);
    report_finish(&job->report);
    if (job->reports && job->json)
        puts(job->found ? "]" : "[]");
    flush(job);
    if (is_read && !job->found && !job->json && !job->follows)
        event_notice(reader->newest || reader->old.count ? "no record of the audit log fits"
                                                         : "the audit log is empty");
    /* Until whoever reads our output is gone. */
    while (is_read && job->follows &&
           poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, FOLLOW_MS) <= 0) {
        audit_reader_catch_up(reader, show_record, job);
        flush(job);
    }
    audit_reader_close(reader);
    return is_read;
}

static bool read_options(struct arena *arena, char **arguments, struct log_job *job,
                         struct error *error)
{
    const char *since = NULL, *until = NULL, *last = NULL;
    bool is_here = false;
    const struct own_option own[] = {{.name = "--since", .value = &since},
                                     {.name = "--until", .value = &until},
                                     {.name = "--here", .present = &is_here},
                                     {.name = "--agent", .value = &job->agent},
                                     {.name = "--session", .value = &job->session},
                                     {.name = "--last", .value = &last},
                                     {.name = "--follow", .present = &job->follows},
                                     {.name = "--report", .present = &job->reports},
                                     {.name = "--json", .present = &job->json},
                                     {0}};
    struct invocation invocation;
    if (!options_read_as(arena, arguments, own,
                         OPTIONS_ANY_FOLDER | OPTIONS_FOLDERS_ONLY | OPTIONS_MAY_BE_GONE,
                         &invocation, error) &&
        (is_here || invocation.settings.folder || error->code != ENOENT)) /* a deleted folder */
        return false;
    if (invocation.words.count)
        return error_set(error, "log does not take %s; see qodersbx log --help",
                         *invocation.words.items);
    if (is_here || invocation.settings.workspace_named)
        job->workspace = invocation.settings.workspace.identity;
    if (last && !units_read_count(last, &job->last))
        return error_set(error, "--last takes a number of records, such as --last 20");
    if (job->reports && (last || job->follows))
        return error_set(error,
                         "--report takes neither --last nor --follow; narrow it with --since");
    return (!since || moment_read(since, &job->since, error) || error_wrap(error, "--since")) &&
           (!until || moment_read(until, &job->until, error) || error_wrap(error, "--until"));
}

static int run(struct arena *arena, char **arguments)
{
    struct log_job job = {.last = UINT64_MAX};
    struct error error;
    return read_options(arena, arguments, &job, &error) && show(&job, &error) ? 0
                                                                              : say_error(&error);
}

const struct subcommand cmd_log = {
    .name = "log",
    .usage = "[--since WHEN] [--until WHEN] [--here] [--agent NAME]\n"
             "                    [--session ID] [--last N] [--follow | --report] [--json]",
    .summary = "Show the audit log, or a report of each session",
    .details = "  --since WHEN  A date, a time, today, yesterday, or an age such as 2h\n"
               "  --until WHEN  The same; a day stands for its start\n"
               "  --here        Only this workspace's records\n"
               "  --agent NAME  Only that agent's\n"
               "  --session ID  Only that session's\n"
               "  --last N      Only the newest N\n"
               "  --follow      Go on, as records are written\n"
               "  --report      Sum up each session\n"
               "  --json        As JSON: one record a line, or a list of sessions\n",
    .run = run,
};
