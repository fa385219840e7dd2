#include "front/mcp/own_tools.h"

#include "base/embedded.h"
#include "base/file.h"
#include "front/cli/changes.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "run/run.h"
#include "workspace/checkpoint.h"
#include "workspace/task/task.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct json *own_tools_list(struct arena *arena)
{
    const struct embedded_file *file = embedded_find("config/mcp-tools.json");
    struct error ignored;
    return json_parse(arena, file->bytes, file->length, &ignored);
}

const char *own_tools_check(struct arena *arena, const struct own_call *call)
{
    const struct json *schema = NULL;
    JSON_EACH (tool, own_tools_list(arena))
        if (text_equal(json_get_text(tool, "name"), call->tool))
            schema = json_get(tool, "inputSchema");
    if (!schema)
        return "there is no such tool";
    JSON_EACH (argument, call->arguments) {
        if (!argument->key || !json_get(json_get(schema, "properties"), argument->key))
            return arena_format(arena, "%s takes no argument \"%.80s\"", call->tool,
                                argument->key ?: "");
        if (!json_text(argument) || strlen(argument->text) != argument->length)
            return arena_format(arena, "\"%s\" must be a text with no NUL", argument->key);
    }
    JSON_EACH (name, json_get(schema, "required"))
        if (!json_get(call->arguments, name->text))
            return arena_format(arena, "%s needs the argument \"%s\"", call->tool, name->text);
    return NULL;
}

struct tool_run {
    int report;
    uint64_t before;
};

static void report(int fd, const struct json *line)
{
    AUTO_BUFFER struct buffer text = {0};
    json_write(line, JSON_ONE_LINE, &text);
    file_write_all(fd, text.bytes, text.length);
}

static void on_event(void *context, const struct event *event)
{
    struct tool_run *run = context;
    AUTO_ARENA struct arena arena = {0};
    say_event(NULL, event);
    if (event->type == EVENT_START)
        run->before = strtoull(json_get_text(event->facts, "checkpoint") ?: "0", NULL, 10);
    if (event->type != EVENT_WITHHELD)
        return;
    struct json *line = json_new(&arena, JSON_OBJECT);
    struct json *withheld = json_put_object(&arena, line, "withheld");
    json_put_text(&arena, withheld, "kind", event->kind);
    json_put_text(&arena, withheld, "target", event->target);
    json_put_text(&arena, withheld, "remedy", event->remedy);
    report(run->report, line);
}

/* Undo then knows what the command did from what anyone does later. */
static void save_result(struct arena *arena, struct settings settings, const struct tool_run *run)
{
    struct checkpoint_request request = {.reason = "after a command of mcp serve"};
    struct checkpoint_taken taken;
    struct plan plan;
    struct error error;
    event_mute(true);
    bool is_saved = task_view_named(arena, &settings, &error) &&
                    changes_plan(arena, &settings, &plan, &error) &&
                    checkpoint_take_for(arena, &plan, &request, &taken, &error);
    event_mute(false);
    if (!is_saved) {
        event_warning("undo cannot take this command back: %s", error.text);
        return;
    }
    struct json *line = json_new(arena, JSON_OBJECT);
    json_put_integer(arena, line, "before", (int64_t)run->before);
    json_put_integer(arena, line, "after", strtoll(taken.id, NULL, 10));
    report(run->report, line);
}

static int run_script(struct arena *arena, const struct own_call *call)
{
    struct settings settings = call->invocation->settings;
    struct tool_run run = {.report = call->report};
    if (settings.checkpoint.mode == CHECKPOINT_AUTO)
        settings.checkpoint.mode = CHECKPOINT_ALWAYS;
    struct run_request request = {.id = run_new_id(arena),
                                  .settings = &settings,
                                  .script = json_get_text(call->arguments, "command"),
                                  .is_warm = true,
                                  .yes = call->invocation->yes,
                                  .streams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                                  .events = {on_event, &run}};
    int status = run_command(arena, &request).status;
    if (run.before)
        save_result(arena, settings, &run);
    return status;
}

/* What the caller gives follows "--", so it is no option. */
static int call_subcommand(struct arena *arena, const struct subcommand *subcommand,
                           const char *options, const char *operand)
{
    struct strings words = text_split(arena, options, " ");
    STRINGS_ADD(arena, &words, "--", operand);
    int status = subcommand->run(arena, (char **)words.items);
    fflush(stdout);
    return status;
}

static int say(const char *text, int status)
{
    dprintf(STDOUT_FILENO, "%s\n", text);
    return status;
}

int own_tools_run(struct arena *arena, const struct own_call *call)
{
    const struct json *first = json_first(call->arguments);
    const char *operand = json_text(first);
    const char *session = call->invocation->settings.audit.session;
    if (text_equal(call->tool, "run"))
        return run_script(arena, call);
    options_pin(&call->invocation->settings);
    if (text_equal(call->tool, "why"))
        return call_subcommand(arena, &cmd_why, "", operand) == STATUS_FAILED;
    if (text_equal(call->tool, "diff"))
        return call_subcommand(arena, &cmd_diff,
                               arena_format(arena, "--patch --session=%s", session), operand);
    if (text_equal(call->tool, "undo"))
        return !call->last.before
                   ? say("No command of this server has a change that can be taken back.", 1)
                   : call_subcommand(arena, &cmd_undo,
                                     arena_format(arena, "--to %" PRIu64 " --keep-since %" PRIu64,
                                                  call->last.before, call->last.after),
                                     NULL);
    return call_subcommand(arena, &cmd_task,
                           text_equal(call->tool, "task_list")   ? "list --json"
                           : text_equal(call->tool, "task_diff") ? "diff --patch"
                                                                 : "check",
                           operand);
}
