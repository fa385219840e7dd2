/* The exact lists, qodersbx.commands.allow and .deny. They can only refuse: a command that is on
 * the first is still judged. */
#include "policy/gate/describe.h"
#include "policy/gate/gate.h"

#include <string.h>

struct list_entry {
    const char *written;
    const char *expanded; /* as the checker spells it, if it is one command; else NULL */
    const char *origin;
};

struct list_entries {
    VECTOR(struct list_entry);
};

static struct list_entries read_entries(struct arena *arena, const struct judge_context *context,
                                        const struct setting_list *list)
{
    struct list_entries entries = {0};
    EACH (setting, list) {
        struct list_entry entry = {.written = text_trim(arena, setting->value),
                                   .origin = setting->origin ? setting->origin : "the settings"};
        struct verdict verdict = {0};
        judge_script(arena, context, SHELL_BASH, entry.written, strlen(entry.written), &verdict);
        if (verdict.parsed && verdict.lines.count == 1)
            entry.expanded = verdict.lines.items[0];
        PUSH(arena, &entries, entry);
    }
    return entries;
}

static const struct list_entry *find(const struct list_entries *entries, const char *line)
{
    EACH (entry, entries)
        if (text_equal(entry->written, line) || text_equal(entry->expanded, line))
            return entry;
    return NULL;
}

static bool none_denied(struct arena *arena, const struct settings *settings,
                        const struct list_entries *denied, const struct strings *lines,
                        struct error *error)
{
    EACH (line, lines) {
        const struct list_entry *entry = find(denied, *line);
        if (entry)
            return error_set(error, "refused: %.500s is on qodersbx.commands.deny, in %s",
                             describe_redact(arena, settings, *line), entry->origin);
    }
    return true;
}

static bool pass_deny_list(struct arena *arena, const struct settings *settings,
                           const struct list_entries *denied, const char *whole,
                           const struct verdict *verdict, struct error *error)
{
    if (!denied->count || !whole)
        return true;
    const struct strings request = {.items = &whole, .count = 1};
    return none_denied(arena, settings, denied, &request, error) &&
           none_denied(arena, settings, denied, &verdict->lines, error) &&
           none_denied(arena, settings, denied, &verdict->bare_lines, error) &&
           (verdict->parsed ||
            error_set(error, "refused: the command cannot be checked against "
                             "qodersbx.commands.deny; qodersbx check says why it does not parse"));
}

/* The first part of the request that the list lacks, or NULL. */
static const char *find_miss(const struct list_entries *allowed, const char *whole,
                             const struct verdict *verdict)
{
    if (!whole)
        return "a shell";
    if (find(allowed, whole))
        return NULL;
    if (!verdict->parsed || !verdict->lines.count)
        return whole;
    EACH (line, &verdict->lines)
        if (!find(allowed, *line))
            return *line;
    return NULL;
}

bool lists_admit(struct arena *arena, const struct gate_request *request,
                 const struct judge_context *context, const struct verdict *verdict,
                 struct error *error)
{
    const struct settings *settings = request->settings;
    if (!settings->commands.deny.count && !settings->commands.has_allow_list)
        return true;
    const char *whole = request->script         ? text_trim(arena, request->script)
                        : request->words->count ? strings_quote(arena, request->words)
                                                : NULL;
    struct list_entries denied = read_entries(arena, context, &settings->commands.deny);
    if (!pass_deny_list(arena, settings, &denied, whole, verdict, error))
        return false;
    if (!settings->commands.has_allow_list)
        return true;
    struct list_entries allowed = read_entries(arena, context, &settings->commands.allow);
    const char *miss = find_miss(&allowed, whole, verdict);
    return !miss || error_set(error,
                              "refused: %.500s is not on qodersbx.commands.allow; add that exact "
                              "command line to let it run",
                              describe_redact(arena, settings, miss));
}
