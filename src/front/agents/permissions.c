#include "front/agents/permissions.h"

#include "formats/table.h"
#include "policy/checker/judge.h"

#include <string.h>

void permissions_add_prefix(struct hook_check *check, struct agent_rule rule)
{
    PUSH(check->arena, &check->rules, rule);
    rule.pattern = arena_format(check->arena, "%s *", rule.pattern);
    PUSH(check->arena, &check->rules, rule);
}

static void add_rule(struct hook_check *check, const char *text, struct agent_rule rule)
{
    const char *inner = text ? text_after(text, "Bash(") : NULL;
    if (!inner || !text_ends_with(inner, ")"))
        return;
    bool is_prefix = text_ends_with(inner, ":*)") || text_ends_with(inner, " *)");
    rule.pattern = arena_copy_bytes(check->arena, inner, strlen(inner) - (is_prefix ? 3 : 1));
    if (is_prefix)
        permissions_add_prefix(check, rule);
    else
        PUSH(check->arena, &check->rules, rule);
}

void permissions_add_files(struct hook_check *check, const struct agent_files *files)
{
    static const char *const lists[] = {
        [ACTION_ALLOW] = "allow", [ACTION_ASK] = "ask", [ACTION_DENY] = "deny"};
    EACH (file, files)
        for (enum rule_action action = ACTION_ALLOW; action <= ACTION_DENY; action++)
            JSON_EACH (rule, json_get(json_get(file->root, "permissions"), lists[action]))
                add_rule(check, json_text(rule),
                         (struct agent_rule){NULL, action, action, file->path});
}

static const struct agent_rule *find_rule(const struct hook_check *check, const char *line)
{
    const struct agent_rule *best = NULL;
    EACH (rule, &check->rules)
        if ((!best || rule->weight > best->weight) && table_matches(rule->pattern, line))
            best = rule;
    return best;
}

/* No variable is known to it, so that none of the host's shows in a reason. */
static struct verdict judge(const struct hook_check *check, const char *folder, const char *script)
{
    const struct settings *settings = check->settings;
    struct judge_context context = {.workspace = settings->workspace.identity,
                                    .folder = folder && *folder == '/' ? folder : settings->folder,
                                    .home = settings->home,
                                    .environment = &(struct strings){0}};
    struct verdict verdict = {0};
    judge_script(check->arena, &context, SHELL_BASH, script, strlen(script), &verdict);
    return verdict;
}

/* As these agents have it: what only reads, and under "acceptEdits" the plain file commands. */
static bool needs_no_question(const struct hook_check *check, const struct json *request,
                              const char *command, const struct verdict *verdict)
{
    static const char edits[] = " mkdir touch rm rmdir mv cp sed ";
    const char *mode = json_get_text(request, "permission_mode");
    const struct agent_rule *whole = find_rule(check, command);
    if (verdict->class == CLASS_SAFE)
        return true;
    if (text_equal(mode, "plan") || !verdict->parsed || verdict->is_cut_short)
        return false;
    if (whole && text_equal(whole->pattern, command))
        return true;
    EACH (line, &verdict->lines) {
        const char *word = arena_format(check->arena, " %.*s ", (int)strcspn(*line, " "), *line);
        bool is_edit = text_equal(mode, "acceptEdits") && strstr(edits, word) &&
                       verdict->class != CLASS_DANGEROUS;
        if (!find_rule(check, *line) && !is_edit &&
            judge(check, json_get_text(request, "cwd"), *line).class != CLASS_SAFE)
            return false;
    }
    return verdict->lines.count;
}

struct permission permissions_decide(struct arena *arena, const struct hook_protocol *protocol,
                                     const struct settings *settings, const struct json *request,
                                     const char *command)
{
    struct error ignored;
    struct hook_check check = hook_check_start(arena, protocol, settings, &ignored);
    protocol->read_rules(&check);
    if (!check.rules.count && !protocol->decides)
        return (struct permission){0};
    struct verdict verdict = judge(&check, json_get_text(request, "cwd"), command);
    struct strings lines = {0};
    strings_add(arena, &lines, command);
    strings_add_all(arena, &lines, &verdict.bare_lines);
    const struct agent_rule *strictest = NULL;
    EACH (line, &lines) {
        const struct agent_rule *rule = find_rule(&check, *line);
        if (rule && rule->action > (strictest ? strictest->action : ACTION_ALLOW))
            strictest = rule;
    }
    if (strictest)
        return (struct permission){
            strictest->action,
            arena_format(arena, "the rule \"%s\" in %s %s", strictest->pattern, strictest->path,
                         strictest->action == ACTION_DENY ? "denies this command"
                                                          : "wants the user's yes for it")};
    bool is_allowed = protocol->decides && needs_no_question(&check, request, command, &verdict);
    return (struct permission){is_allowed ? ACTION_ALLOW : ACTION_NONE, NULL};
}
