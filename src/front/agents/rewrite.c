#include "front/agents/rewrite.h"

#include "front/agents/permissions.h"
#include "front/agents/self.h"
#include "policy/gate/describe.h"
#include "run/audit/audit.h"
#include "workspace/session.h"

#include <string.h>

/* Inside quotes fish reads a backslash as an escape, and Zsh may read '' as a quotation mark. */
const char *rewrite_quote(struct arena *arena, const char *word)
{
    if (!strpbrk(word, "\\'"))
        return text_quote(arena, word);
    AUTO_BUFFER struct buffer quoted = {0};
    while (*word) {
        size_t plain = strcspn(word, "\\'");
        if (plain)
            buffer_format(&quoted, "'%.*s'", (int)plain, word);
        else
            buffer_format(&quoted, "\\%c", *word);
        word += plain ? plain : 1;
    }
    return buffer_copy(arena, &quoted);
}

bool rewrite_read(const struct hook_protocol *protocol, const struct json *request,
                  const char **command, struct error *error)
{
    const struct json *event = json_get(request, "hook_event_name");
    const char *tool = json_get_text(request, "tool_name");
    const struct json *given = json_get(json_get(request, "tool_input"), "command");
    *command = NULL;
    if (event && !text_equal(json_text(event), protocol->event))
        return error_set(error,
                         "the hook for %s answers only the events %s, " HOOK_START_EVENT " and %s",
                         protocol->name, protocol->event, protocol->end_event);
    if (!tool)
        return error_set(error, "the request has no tool_name");
    if (!text_equal(tool, protocol->shell_tool) &&
        !(given && text_equal(tool, protocol->other_tool)))
        return true;
    *command = json_text(given);
    if (!*command)
        return error_set(error, "the request's tool_input.command is not a string");
    return strlen(*command) == given->length || error_set(error, "the command holds a NUL byte");
}

static void add_option(struct arena *arena, struct buffer *line, const char *flag,
                       const char *value)
{
    buffer_format(line, " %s %s", flag, rewrite_quote(arena, value));
}

/* Every command is wrapped, whatever it looks like: inside, qodersbx can loosen nothing. */
static const char *wrap(struct arena *arena, const struct hook_protocol *protocol,
                        const struct settings *settings, const struct json *request,
                        const char *command, struct error *error)
{
    const char *program = self_safe_path(arena, &settings->writable, error);
    if (!program)
        return NULL;
    AUTO_BUFFER struct buffer line = {0};
    buffer_format(&line, "%s exec --enforce --here", rewrite_quote(arena, program));
    add_option(arena, &line, "--workspace", settings->workspace.identity);
    const char *id = json_get_text(request, "session_id");
    if (id) {
        add_option(arena, &line, "--session", session_id_of(arena, id));
        add_option(arena, &line, "--agent", protocol->name);
    }
    /* A subagent's cd does not last. */
    if (id && protocol->keeps_folder && !json_get(request, "agent_id"))
        buffer_add_text(&line, " --keep-folder");
    /* The next command's sandbox depends on these. */
    struct strings guarded = hook_protocol_exposed_files(arena, settings);
    const char *running = self_path(arena, error);
    if (running && !text_equal(running, program))
        strings_add(arena, &guarded, running);
    EACH (path, &guarded)
        add_option(arena, &line, "--read-path", *path);
    if (!text_is_utf8(buffer_text(&line))) {
        error_set(error, "JSON cannot carry a path that is not UTF-8; rename it: %s",
                  buffer_text(&line));
        return NULL;
    }
    add_option(arena, &line, "-c", command);
    return buffer_copy(arena, &line);
}

/* Codex takes this one form for a call of its own tool, and starts no shell. Should it start one,
 * that finds one command, and a text in which nothing expands. */
static const char *as_patch(struct arena *arena, const char *command)
{
    const char *text = text_trim(arena, command);
    struct strings first =
        text_split(arena, arena_copy_bytes(arena, text, strcspn(text, "\n")), " <'\"");
    const char *body = text + strcspn(text, "\n");
    const char *mark = first.count == 2 ? first.items[1] : "";
    const char *end = arena_format(arena, "\n%s", mark);
    if (!*mark || mark[text_name_length(mark, "_")] || !text_equal(first.items[0], "apply_patch") ||
        !text_starts_with(body, "\n*** Begin Patch\n") ||
        !text_ends_with(body, arena_format(arena, "\n*** End Patch%s", end)) ||
        !text_equal(strstr(body, end), end))
        return NULL;
    return arena_format(arena, "apply_patch <<'%s'%s\n", mark, body);
}

static void log_refusal(struct arena *arena, const struct hook_protocol *protocol,
                        const struct settings *settings, const struct json *request,
                        const char *command, const char *reason)
{
    struct audit_settings audit = settings->audit;
    audit.session = session_id_of(arena, json_get_text(request, "session_id") ?: "unnamed");
    audit.agent = protocol->name;
    audit_configure(&audit);
    struct json *record = audit_record(arena, "run", settings->workspace.identity, "refused");
    struct gate_request refused = {
        .settings = settings, .words = &(struct strings){0}, .script = command};
    describe_record(arena, record, &refused, &(struct verdict){.class = CLASS_UNKNOWN});
    json_put_text(arena, record, "reason", describe_redact(arena, settings, reason));
    audit_write(arena, record);
}

struct json *rewrite_answer(struct arena *arena, const struct hook_protocol *protocol,
                            const struct settings *settings, struct json *request,
                            const char *command, struct error *error)
{
    struct permission permission = permissions_decide(arena, protocol, settings, request, command);
    if (permission.action == ACTION_DENY ||
        (permission.action == ACTION_ASK && !protocol->decides)) {
        log_refusal(arena, protocol, settings, request, command, permission.reason);
        error_set(error, "refused: %s", permission.reason);
        return NULL;
    }
    const char *wrapped = (protocol->takes_patches ? as_patch(arena, command) : NULL)
                              ?: wrap(arena, protocol, settings, request, command, error);
    if (!wrapped)
        return NULL;
    struct json *input = json_get(request, "tool_input");
    json_remove(request, input);
    json_put_text(arena, input, "command", wrapped);

    struct json *answer = json_new(arena, JSON_OBJECT);
    struct json *output = json_put_object(arena, answer, "hookSpecificOutput");
    json_put_text(arena, output, "hookEventName", protocol->event);
    if (protocol->needs_allow || permission.action)
        json_put_text(arena, output, "permissionDecision",
                      permission.action == ACTION_ASK ? "ask" : "allow");
    if (permission.reason)
        json_put_text(arena, output, "permissionDecisionReason", permission.reason);
    json_put(output, protocol->input_key, input);
    return answer;
}
