#include "run/hook/tool_call.h"

#include "base/path.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_VALUES = 1000000 };

static enum tool_moment moment_of(const char *event)
{
    if (text_equal(event, "SessionStart"))
        return TOOL_SESSION_START;
    if (text_equal(event, "PreToolUse") || text_equal(event, "BeforeTool"))
        return TOOL_BEFORE;
    return text_starts_with(event, "PostToolUse") || text_equal(event, "AfterTool") ? TOOL_AFTER
                                                                                    : TOOL_OTHER;
}

static void add_texts(const struct json *value, struct buffer *out)
{
    if (json_text(value))
        buffer_format(out, "%s\n", value->text);
    JSON_EACH (member, value)
        add_texts(member, out);
}

static int status_of(const struct json *request)
{
    const struct json *response = json_get(request, "tool_response");
    const char *content = json_get_text(response, "llmContent");
    const char *said = content ? strstr(content, "\nExit Code: ") : NULL;
    const char *number = said ? said + strlen("\nExit Code: ")
                              : text_after(json_get_text(request, "error") ?: "", "Exit code ");
    double status = number ? strtod(number, NULL)
                           : json_number(json_get(response, "exit"),
                                         content || json_get(response, "stdout") ? 0 : -1);
    return status >= 0 && status <= UINT8_MAX ? (int)status : -1;
}

static const char *folder_of(struct arena *arena, const struct json *request)
{
    const struct json *input = json_get(request, "tool_input");
    const char *current = json_get_text(request, "cwd");
    const char *named = json_get_text(input, "workdir") ?: json_get_text(input, "dir_path");
    const char *folder = current ? path_join(arena, current, named ?: ".") : named;
    return folder && *folder == '/' && strlen(folder) < PATH_MAX ? path_clean(arena, folder) : NULL;
}

bool tool_call_read(struct arena *arena, const struct strings *shell_tools, const char *bytes,
                    size_t length, struct tool_call *call, struct error *error)
{
    const struct json *request = json_parse_at_most(arena, bytes, length, MOST_VALUES, error);
    if (!request)
        return error_wrap(error, "the agent's request");
    AUTO_BUFFER struct buffer output = {0};
    add_texts(json_get(request, "tool_response"), &output);
    add_texts(json_get(request, "error"), &output);
    *call = (struct tool_call){.event = json_get_text(request, "hook_event_name") ?: "",
                               .tool = json_get_text(request, "tool_name") ?: "",
                               .folder = folder_of(arena, request),
                               .id = json_get_text(request, "tool_use_id"),
                               .output = buffer_copy(arena, &output),
                               .status = status_of(request)};
    call->moment = moment_of(call->event);
    const struct json *command = json_get(json_get(request, "tool_input"), "command");
    if (!command || !strings_contain(shell_tools, call->tool))
        return true;
    call->command = json_text(command);
    return (call->command && strlen(call->command) == command->length) ||
           error_set(error, "the command is no text, or holds a NUL byte");
}

void tool_call_answer(const char *event, const char *text, bool asks, struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    struct json *answer = json_new(&arena, JSON_OBJECT);
    struct json *output = *text ? json_put_object(&arena, answer, "hookSpecificOutput") : NULL;
    if (output) {
        json_put_text(&arena, output, "hookEventName", event);
        if (asks)
            json_put_text(&arena, output, "permissionDecision", "ask");
        json_put_text(&arena, output, asks ? "permissionDecisionReason" : "additionalContext",
                      text);
    }
    json_write(answer, JSON_ONE_LINE, out);
}
