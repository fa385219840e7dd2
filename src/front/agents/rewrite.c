#include "front/agents/rewrite.h"

#include "front/agents/self.h"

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
        return error_set(error, "the hook for %s answers only the event %s", protocol->name,
                         protocol->event);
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
static const char *wrap(struct arena *arena, const struct settings *settings, const char *command,
                        struct error *error)
{
    const char *program = self_safe_path(arena, &settings->writable, error);
    if (!program)
        return NULL;
    AUTO_BUFFER struct buffer line = {0};
    buffer_format(&line, "%s exec --enforce --here", rewrite_quote(arena, program));
    add_option(arena, &line, "--workspace", settings->workspace.identity);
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

struct json *rewrite_answer(struct arena *arena, const struct hook_protocol *protocol,
                            const struct settings *settings, struct json *request,
                            const char *command, struct error *error)
{
    const char *wrapped = wrap(arena, settings, command, error);
    if (!wrapped)
        return NULL;
    struct json *input = json_get(request, "tool_input");
    json_remove(request, input);
    json_put_text(arena, input, "command", wrapped);

    struct json *answer = json_new(arena, JSON_OBJECT);
    struct json *output = json_put_object(arena, answer, "hookSpecificOutput");
    json_put_text(arena, output, "hookEventName", protocol->event);
    if (protocol->needs_allow)
        json_put_text(arena, output, "permissionDecision", "allow");
    json_put(output, protocol->input_key, input);
    if (protocol->keeps_folder && text_starts_with(command, "cd "))
        json_put_text(arena, output, "additionalContext",
                      "Commands run in a sandbox, where a cd lasts only for that one command.");
    return answer;
}
