#include "policy/checker/report.h"

#include <string.h>

enum { MOST_EXPLANATIONS = 256, TARGETS_NAMED = 3, LONGEST_NAME = 200 };

struct report_group {
    size_t finding;
    struct target_report first;
    const char *named; /* the first few targets */
    size_t count;
};

static bool has_room(struct judge *judge, enum command_class class)
{
    judge->verdict->class = LARGER(judge->verdict->class, class);
    return class == CLASS_DANGEROUS || judge->verdict->findings.count < MOST_EXPLANATIONS;
}

static struct finding *add(struct judge *judge, struct finding finding)
{
    struct verdict *verdict = judge->verdict;
    PUSH(judge->arena, &verdict->findings, finding);
    return &verdict->findings.items[verdict->findings.count - 1];
}

static const char *subject(struct judge *judge)
{
    return judge->program ? judge->program : "the shell";
}

struct finding *report_finding(struct judge *judge, struct finding finding, bool has_subject,
                               const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    finding.message = arena_vformat(judge->arena, format, arguments);
    va_end(arguments);
    if (has_subject)
        finding.message =
            arena_format(judge->arena, "%.*s %s", LONGEST_NAME, subject(judge), finding.message);
    finding.message = value_show(judge->arena, finding.message);
    if (has_room(judge, finding.class) && map_add(judge->arena, &judge->reported, finding.message))
        return add(judge, finding);
    return arena_alloc(judge->arena, sizeof finding);
}

static const char *describe(struct judge *judge, const struct report_group *group)
{
    const char *reason = group->first.reason;
    const char *more = group->count > TARGETS_NAMED ? arena_format(judge->arena, " and %zu more",
                                                                   group->count - TARGETS_NAMED)
                                                    : "";
    return value_show(judge->arena,
                      arena_format(judge->arena, "%.*s %s %s%s%s%s", LONGEST_NAME, subject(judge),
                                   group->first.verb, group->named, more, reason ? ", since " : "",
                                   reason ? reason : ""));
}

static bool may_join(const struct report_group *group, const struct target_report *report)
{
    return group && group->first.rule == report->rule && group->first.verb == report->verb &&
           group->first.class == report->class && text_equal(group->first.reason, report->reason) &&
           !group->first.path == !report->path;
}

void report_target(struct judge *judge, const struct target_report *report)
{
    if (!has_room(judge, report->class))
        return;
    const char *key = arena_format(judge->arena, "%s %s", report->verb, report->what);
    if (!map_add(judge->arena, &judge->reported, key) && judge->repeated)
        return;
    struct report_group *group = judge->group;
    if (!may_join(group, report)) {
        group = judge->group = arena_alloc(judge->arena, sizeof *group);
        *group = (struct report_group){judge->verdict->findings.count, *report, report->what, 0};
        add(judge,
            (struct finding){.rule = report->rule, .class = report->class, .harm = report->harm});
    } else if (group->count < TARGETS_NAMED) {
        group->named = arena_format(judge->arena, "%s, %s", group->named, report->what);
    }
    group->count++;
    struct finding *finding = &judge->verdict->findings.items[group->finding];
    finding->message = describe(judge, group);
    judge_spend(judge, strlen(finding->message) / 4);
    strings_add_all(judge->arena, &finding->targets, &report->matches);
    if (report->path && !report->matches.count)
        strings_add(judge->arena, &finding->targets, value_show(judge->arena, report->path));
}
