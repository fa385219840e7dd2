#include "net/report.h"

#include "audit/audit.h"
#include "util/say.h"

/* So that a loop over made-up names fills neither the screen nor the log. */
enum { SUBJECTS_MAX = 100 };

static bool is_new(struct arena *arena, struct strings *seen, const char *subject)
{
    if (seen->count == SUBJECTS_MAX || strings_contain(seen, subject))
        return false;
    strings_add(arena, seen, arena_copy(arena, subject));
    return true;
}

void report_once(struct report *report, const char *subject, const char *line)
{
    pthread_mutex_lock(&report->lock);
    bool says = is_new(&report->said_arena, &report->said, subject);
    bool is_last = says && report->said.count == SUBJECTS_MAX;
    pthread_mutex_unlock(&report->lock);
    if (says)
        say_notice("%s", line);
    if (is_last)
        say_notice("that makes %d hosts; further ones are refused without a line", SUBJECTS_MAX);
}

void report_refusal(struct report *report, const struct domain *target, const char *line)
{
    report_once(report, target->name, line);
    pthread_mutex_lock(&report->lock);
    bool logs = is_new(&report->logged_arena, &report->logged, domain_format(target, 0).text);
    pthread_mutex_unlock(&report->lock);
    if (logs)
        audit_refused_host(report->workspace, target->name, target->port);
}

void report_forget(struct report *report)
{
    pthread_mutex_lock(&report->lock);
    arena_free(&report->said_arena);
    report->said = (struct strings){0};
    pthread_mutex_unlock(&report->lock);
}

void report_free(struct report *report)
{
    arena_free(&report->said_arena);
    arena_free(&report->logged_arena);
}
