/* Codex's rules for commands, and its trust in folders. */
#include "base/dirents.h"
#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "formats/json_lenient.h"
#include "front/agents/hook_config.h"
#include "front/agents/permissions.h"
#include "policy/settings/agent_filter.h"

#include <string.h>

enum { MOST_RULES = 100000 };

/* Each word of a pattern may be a list of choices. */
static void add_choices(struct hook_check *check, const struct json *word, struct agent_rule rule)
{
    if (!word) {
        permissions_add_prefix(check, rule);
        return;
    }
    const char *before = rule.pattern;
    for (const struct json *each = word->first ?: word;
         each && json_text(each) && check->rules.count < MOST_RULES;
         each = word->first ? each->next : NULL) {
        rule.pattern = arena_format(check->arena, "%s%s%s", before, *before ? " " : "",
                                    text_quote(check->arena, each->text));
        add_choices(check, word->next, rule);
    }
}

/* `call` is the text of one prefix_rule(), in Starlark, whose lists read as JSON does. */
static void add_call(struct hook_check *check, const char *path, const char *call)
{
    const char *list = strchr(strstr(call, "pattern") ?: "", '[');
    const char *decision = strstr(call, "decision") ?: "";
    size_t length = 0;
    for (int depth = 0; list && list[length] && (depth || !length); length++)
        depth += (list[length] == '[') - (list[length] == ']');
    char *text = arena_copy_bytes(check->arena, list ?: "", length);
    struct json_document document;
    struct error ignored;
    if (!json_lenient_parse(check->arena, strchr(text, '"') ? text : text_exchange(text, '\'', '"'),
                            length, &document, &ignored))
        return;
    decision += strcspn(decision, "\"'");
    decision += *decision != '\0';
    enum rule_action action = text_starts_with(decision, "forbidden") ? ACTION_DENY
                              : text_starts_with(decision, "prompt")  ? ACTION_ASK
                                                                      : ACTION_NONE;
    if (action && document.root->first)
        add_choices(check, document.root->first, (struct agent_rule){"", action, action, path});
}

static void add_file(struct hook_check *check, const char *path)
{
    static const char opening[] = "prefix_rule(";
    struct arena *arena = check->arena;
    struct strings lines =
        text_split(arena, file_read(arena, path, HOOK_CONFIG_MAX_BYTES, NULL) ?: "", "\r\n");
    EACH (line, &lines)
        *line = (*line)[strspn(*line, " \t")] == '#' ? "" : *line;
    for (const char *at = strstr(strings_join(arena, &lines, " "), opening), *next; at; at = next) {
        next = strstr(at + 1, opening);
        add_call(check, path, next ? arena_copy_bytes(arena, at, (size_t)(next - at)) : at);
    }
}

void codex_read_rules(struct hook_check *check)
{
    const char *folders[] = {"/etc/codex", check->folder,
                             path_join(check->arena, check->settings->workspace.files, ".codex")};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        struct strings paths = dirents_matches(check->arena, folders[i], "rules/*.rules");
        EACH (path, &paths)
            add_file(check, *path);
    }
}

/* Its question cannot be passed unless the answer is saved. Trust lets a project's .codex run code,
 * so a project that has none loses nothing by it. */
void codex_carry_trust(struct hook_check *check, struct settings *settings)
{
    struct arena *arena = check->arena;
    const char *project = settings->workspace.inside;
    const char *path = path_join(arena, check->folder, "config.toml");
    const char *text = file_read(arena, path, HOOK_CONFIG_MAX_BYTES, NULL);
    AUTO_BUFFER struct buffer quoted = {0};
    json_write(json_new_text(arena, project), JSON_ONE_LINE, &quoted);
    const char *key = text_trim(arena, buffer_text(&quoted));
    if (!text || strstr(text, key))
        return;
    bool is_trusted = !path_has_entry(arena, settings->workspace.files, ".codex") &&
                      !path_has_entry(arena, settings->folder, ".codex");
    if (!is_trusted)
        event_notice("codex leaves out this project's .codex until you trust the folder in codex "
                     "on the host");
    strings_add(arena, &settings->agent->arguments,
                arena_format(arena, "--config=projects={%s={trust_level=\"%strusted\"}}", key,
                             is_trusted ? "" : "un"));
}
