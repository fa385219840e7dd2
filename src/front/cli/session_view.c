#include "front/cli/session_view.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/line.h"
#include "front/cli/changes.h"
#include "run/audit/audit_reader.h"
#include "workspace/checkpoint.h"
#include "workspace/session.h"

enum { NAMED_IN_A_REPORT = 10, NAMED_AT_THE_END = 3 };

static const struct {
    const char *key;
    const char *label;
    bool has_counts;
} lists[REPORT_LISTS] = {
    [REPORT_CLASSES] = {"classes", "classes", true},
    [REPORT_REFUSALS] = {"refusals", "refusal", false},
    [REPORT_HOSTS_REACHED] = {"hostsReached", "hosts reached", false},
    [REPORT_HOSTS_REFUSED] = {"hostsRefused", "hosts refused", false},
    [REPORT_WITHHELD] = {"withheld", "withheld", false},
    [REPORT_GRANTS] = {"grants", "grants", false},
    [REPORT_KEYS] = {"keys", "keys used", false},
    [REPORT_TOOLS] = {"tools", "tools called", true},
    [REPORT_MCP_CALLS] = {"mcpCalls", "MCP calls", true},
};

void session_view_refresh(struct arena *arena, struct session_report *session)
{
    const char *workspace = session->workspace;
    struct error error;
    const char *checkpoint = session->id && session->has_later_work && session->is_open
                                 ? session_checkpoint(arena, workspace, session->id, &error)
                                 : NULL;
    if (!checkpoint || !text_equal(session_latest(arena, workspace), session->id))
        return;
    const char *arguments[] = {"--workspace", workspace, NULL};
    struct invocation invocation;
    struct plan plan;
    struct checkpoint_changes changes;
    event_mute(true);
    if (options_read(arena, (char **)arguments, NULL, &invocation, &error) &&
        changes_plan(arena, &invocation.settings, &plan, &error) &&
        checkpoint_find_changes(arena, &plan, checkpoint, &changes, &error)) {
        session->changed = changes.paths;
        session->changed_count = changes.paths.count;
        session->knows_changes = true;
    }
    event_mute(false);
}

struct json *session_view_json(struct arena *arena, const struct session_report *session)
{
    struct json *object = json_new(arena, JSON_OBJECT);
    json_put_text(arena, object, "session", session->id);
    json_put_text(arena, object, "agent", session->agent);
    json_put_text(arena, object, "workspace", session->workspace);
    json_put_text(arena, object, "started", clock_rfc3339(arena, session->started));
    json_put_text(arena, object, "ended",
                  session->is_running ? NULL : clock_rfc3339(arena, session->ended));
    json_put_integer(arena, object, "commands", (int64_t)session->commands);
    json_put_integer(arena, object, "refused", (int64_t)session->refused);
    for (size_t i = 0; i < REPORT_LISTS; i++) {
        struct json *list = json_put(
            object, lists[i].key, json_new(arena, lists[i].has_counts ? JSON_OBJECT : JSON_ARRAY));
        EACH (entry, &session->lists[i])
            if (lists[i].has_counts)
                json_put_integer(arena, list, entry->name, (int64_t)entry->count);
            else
                json_put_text(arena, list, NULL, entry->name);
    }
    json_put(object, "changed", json_new_strings(arena, &session->changed));
    json_put(object, "changedCount",
             session->knows_changes ? json_new_integer(arena, (int64_t)session->changed_count)
                                    : json_new(arena, JSON_NULL));
    return object;
}

static struct strings names_in(struct arena *arena, const struct session_report *session,
                               enum report_list list)
{
    struct strings names = {0};
    EACH (entry, &session->lists[list])
        strings_add(arena, &names,
                    lists[list].has_counts
                        ? arena_format(arena, "%zu %s", entry->count, entry->name)
                        : entry->name);
    return names;
}

static const char *some_of(struct arena *arena, struct strings names, size_t all, size_t most)
{
    names.count = SMALLER(names.count, most);
    const char *text = line_printable(arena, strings_join(arena, &names, ", "));
    return all > names.count ? arena_format(arena, "%s and %zu more", text, all - names.count)
                             : text;
}

static void print_field(const char *label, const char *text)
{
    printf("  %-14s %s\n", label, text);
}

static void print_heading(struct arena *arena, const struct session_report *session)
{
    char start[32], end[32];
    struct tm first, last;
    strftime(start, sizeof start, "%F %R", localtime_r(&session->started, &first));
    localtime_r(&session->ended, &last);
    if (first.tm_yday == last.tm_yday)
        strftime(end, sizeof end, "%R", &last);
    else
        strftime(end, sizeof end, "%F %R", &last);
    printf("%s in %s, %s to %s%s\n", line_printable(arena, session->agent ?: "commands"),
           line_printable(arena, session->workspace), start, end,
           session->is_running ? ", and not seen to end" : "");
}

void session_view_print(struct arena *arena, const struct session_report *session)
{
    print_heading(arena, session);
    if (session->id)
        print_field("session", line_printable(arena, session->id));
    struct strings classes = names_in(arena, session, REPORT_CLASSES);
    print_field("commands",
                arena_format(arena, "%zu%s%s%s", session->commands, classes.count ? ": " : "",
                             some_of(arena, classes, 0, NAMED_IN_A_REPORT),
                             session->refused
                                 ? arena_format(arena, "; %zu refused", session->refused)
                                 : ""));
    const struct counts *refusals = &session->lists[REPORT_REFUSALS];
    for (size_t i = 0; i < SMALLER(refusals->count, (size_t)NAMED_IN_A_REPORT); i++)
        print_field(lists[REPORT_REFUSALS].label, line_printable(arena, refusals->items[i].name));
    for (enum report_list i = REPORT_HOSTS_REACHED; i < REPORT_LISTS; i++) {
        struct strings names = names_in(arena, session, i);
        if (names.count)
            print_field(lists[i].label, some_of(arena, names, names.count, NAMED_IN_A_REPORT));
    }
    if (session->knows_changes)
        print_field("files changed", session->changed_count
                                         ? some_of(arena, session->changed, session->changed_count,
                                                   NAMED_IN_A_REPORT)
                                         : "none");
}

struct ended_session {
    const char *id;
    const char *task;
};

static void tell(void *context, struct session_report *session)
{
    AUTO_ARENA struct arena arena = {0};
    const char *agent = line_printable(&arena, session->agent ?: "the agent");
    size_t changed = session->changed_count;
    const char *task = ((const struct ended_session *)context)->task;
    if (changed && task)
        event_notice("%s changed %zu file%s in its task: %s; `qodersbx task diff %s` shows the "
                     "changes, and `qodersbx task apply %s` brings them into the project",
                     agent, changed, changed == 1 ? "" : "s",
                     some_of(&arena, session->changed, changed, NAMED_AT_THE_END), task, task);
    else if (changed)
        event_notice("%s changed %zu file%s: %s; `qodersbx diff --session=%s` shows the changes, "
                     "and `qodersbx undo --session=%s` takes them back",
                     agent, changed, changed == 1 ? "" : "s",
                     some_of(&arena, session->changed, changed, NAMED_AT_THE_END), session->id,
                     session->id);
    struct strings refusals = names_in(&arena, session, REPORT_REFUSALS);
    if (session->commands && session->refused)
        event_notice("%s was refused %zu of its %zu command%s: %s", agent, session->refused,
                     session->commands, session->commands == 1 ? "" : "s",
                     some_of(&arena, refusals, refusals.count, 1));
    struct strings withheld = names_in(&arena, session, REPORT_HOSTS_REFUSED);
    struct strings others = names_in(&arena, session, REPORT_WITHHELD);
    strings_add_all(&arena, &withheld, &others);
    if (withheld.count)
        event_notice("withheld from %s: %s; `qodersbx log --report --session %s` has more", agent,
                     some_of(&arena, withheld, withheld.count, NAMED_AT_THE_END), session->id);
}

static void add_if_ours(void *context, const struct json *record)
{
    struct report *report = context;
    if (text_equal(json_get_text(record, "session"),
                   ((const struct ended_session *)report->context)->id))
        report_add(report, record);
}

void session_view_tell(const char *id, const char *task, time_t started)
{
    struct report report = {.deliver = tell, .context = &(struct ended_session){id, task}};
    struct error ignored; /* a log that cannot be written has had its warning */
    audit_read(started, add_if_ours, &report, &ignored);
    report_finish(&report);
}
