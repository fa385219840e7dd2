#include "run/audit/session_report.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NAMES = 100, MOST_SINGLE = 20000, DATE_LENGTH = 10 };

static const char *keep(struct report_pool *pool, const char *text)
{
    char *kept = text ? map_get(&pool->texts, text) : NULL;
    if (text && !kept) {
        kept = arena_copy(&pool->arena, text);
        map_put(&pool->arena, &pool->texts, kept, kept);
    }
    return kept;
}

static void count(struct session_report *session, enum report_list list, const char *name)
{
    struct counts *counts = &session->lists[list];
    EACH (entry, counts) {
        if (text_equal(entry->name, name)) {
            entry->count++;
            return;
        }
    }
    if (name && counts->count < MOST_NAMES)
        PUSH(&session->pool->arena, counts, (struct tally_entry){keep(session->pool, name), 1});
}

static int by_start(const void *one, const void *other)
{
    const struct session_report *a = *(struct session_report *const *)one;
    const struct session_report *b = *(struct session_report *const *)other;
    return (a->started > b->started) - (a->started < b->started);
}

/* A grant goes to each sandbox that runs in its workspace. */
static void deliver(struct report *report, struct session_report *session)
{
    EACH (grant, &report->grants)
        if (text_equal(grant->workspace, session->workspace) && grant->time >= session->started &&
            (session->is_running || grant->time <= session->ended))
            count(session, REPORT_GRANTS, grant->text);
    report->deliver(report->context, session);
}

static void deliver_single(struct report *report)
{
    if (report->single.count)
        qsort(report->single.items, report->single.count, sizeof(void *), by_start);
    EACH (session, &report->single)
        deliver(report, *session);
    arena_free(&report->passing.arena);
    report->passing = (struct report_pool){0};
    report->single = (__typeof__(report->single)){0};
}

static struct session_report *find_session(struct report *report, const struct json *record,
                                           bool is_last)
{
    const char *id = json_get_text(record, "session");
    const char *workspace = json_get_text(record, "workspace") ?: "";
    AUTO_BUFFER struct buffer day = {0};
    if (!id)
        buffer_format(&day, "%.*s %s", DATE_LENGTH, json_get_text(record, "time") ?: "", workspace);
    const char *key = id ?: buffer_text(&day);
    struct session_report *session = map_get(&report->by_key, key);
    if (session)
        return session;
    if (report->single.count == MOST_SINGLE)
        deliver_single(report);
    struct report_pool *pool = is_last ? &report->passing : &report->lasting;
    key = arena_copy(&pool->arena, key);
    session = arena_alloc(&pool->arena, sizeof *session);
    *session = (struct session_report){
        .id = id ? key : NULL, .workspace = keep(pool, workspace), .pool = pool};
    if (!is_last)
        map_put(&pool->arena, &report->by_key, key, session);
    PUSH(&pool->arena, is_last ? &report->single : &report->several, session);
    return session;
}

static void add_grant(struct report *report, const struct json *record, const char *verb)
{
    struct report_pool *pool = &report->lasting;
    JSON_EACH (host, json_get(record, "hosts"))
        PUSH(&pool->arena, &report->grants,
             (struct report_grant){
                 keep(pool, json_get_text(record, "workspace")),
                 clock_read_rfc3339(json_get_text(record, "time")),
                 arena_format(&pool->arena, "%s %s", verb, json_text(host) ?: "")});
}

static void add_usage(struct session_report *session, const struct json *record)
{
    JSON_EACH (host, json_get(record, "reached"))
        count(session, REPORT_HOSTS_REACHED, json_text(host));
    JSON_EACH (key, json_get(record, "keys"))
        count(session, REPORT_KEYS, json_text(key));
    JSON_EACH (entry, json_get(record, "withheld")) {
        const char *host = text_after(json_text(entry) ?: "", "host ");
        count(session, host ? REPORT_HOSTS_REFUSED : REPORT_WITHHELD, host ?: json_text(entry));
    }
}

static void add_changes(struct session_report *session, const struct json *record)
{
    const struct json *changed = json_get(record, "changed");
    session->has_later_work = !changed;
    if (!changed)
        return;
    session->knows_changes = true;
    session->changed.count = 0;
    JSON_EACH (path, changed)
        if (json_text(path))
            strings_add(&session->pool->arena, &session->changed, keep(session->pool, path->text));
    double all = json_number(json_get(record, "changedCount"), 0);
    session->changed_count =
        LARGER(session->changed.count, all > 0 && all < 1e15 ? (size_t)all : 0);
}

static void add_command(struct session_report *session, const struct json *record, bool is_whole)
{
    if (text_equal(json_get_text(record, "decision"), "refused")) {
        session->refused++;
        count(session, REPORT_REFUSALS, json_get_text(record, "reason"));
    }
    /* An agent itself is none of its commands. */
    if (is_whole && session->agent)
        return;
    session->commands++;
    count(session, REPORT_CLASSES, json_get_text(record, "class"));
}

static void add_call(struct session_report *session, const struct json *record)
{
    AUTO_BUFFER struct buffer name = {0};
    buffer_format(&name, "%s: %s", json_get_text(record, "server") ?: "",
                  json_get_text(record, "tool") ?: "");
    if (text_equal(json_get_text(record, "decision"), "refused"))
        count(session, REPORT_REFUSALS, json_get_text(record, "reason"));
    else
        count(session, REPORT_MCP_CALLS, buffer_text(&name));
}

static void add_time(struct session_report *session, const struct json *record)
{
    time_t start = clock_read_rfc3339(json_get_text(record, "time"));
    double duration_ms = json_number(json_get(record, "durationMs"), 0);
    /* The start is rounded down. */
    time_t end =
        start + (duration_ms > 0 && duration_ms < 1e15 ? (time_t)(duration_ms / 1000) + 1 : 0);
    session->started = session->started ? SMALLER(session->started, start) : start;
    session->ended = LARGER(session->ended, end);
}

void report_add(void *context, const struct json *record)
{
    struct report *report = context;
    const char *event = json_get_text(record, "event");
    if (text_equal(event, "allow") || text_equal(event, "revoke")) {
        add_grant(report, record, event);
        return;
    }
    /* In a session, the command's own record names the host. */
    bool is_of_host = text_equal(event, "refused-host");
    if (is_of_host && json_get_text(record, "session"))
        return;
    bool is_whole = text_equal(json_get_text(record, "scope"), "session");
    bool is_start = text_equal(event, "start");
    struct session_report *session = find_session(report, record, is_whole && !is_start);
    session->agent =
        session->agent
            ?: keep(session->pool, json_get_text(record, "agent") ?: json_get_text(record, "user"));
    session->is_open = !is_whole || is_start;
    session->is_running |= is_whole && is_start;
    add_time(session, record);
    add_usage(session, record);
    add_changes(session, record);
    if (is_of_host)
        count(session, REPORT_HOSTS_REFUSED, json_get_text(record, "host"));
    else if (text_equal(event, "tool"))
        count(session, REPORT_TOOLS, json_get_text(record, "tool"));
    else if (text_equal(event, "mcp"))
        add_call(session, record);
    else if (!json_get(record, "server") && (is_start || text_equal(event, "run")))
        add_command(session, record, is_whole);
}

void report_finish(struct report *report)
{
    EACH (session, &report->several)
        PUSH(&report->passing.arena, &report->single, *session);
    deliver_single(report);
    arena_free(&report->lasting.arena);
}
