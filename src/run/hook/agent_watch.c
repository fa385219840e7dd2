#include "run/hook/agent_watch.h"

#include "base/clock.h"
#include "formats/redact.h"
#include "policy/gate/describe.h"
#include "policy/mcp/tool_verdict.h"
#include "policy/settings/agent_setup.h"
#include "run/admission.h"
#include "run/audit/audit.h"
#include "run/hook/tool_call.h"
#include "run/sandbox/network.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_OPEN = 64, MOST_LINES = 10, LONGEST_TOOL = 128, MOST_LOGGED = 256 << 20 };

struct open_command {
    struct open_command *next;
    struct arena arena;
    const char *id;  /* ours */
    const char *key; /* the agent's id, or else the command */
    struct json *facts;
    struct verdict verdict;
    uint64_t started_ms;
    bool is_asked_about; /* it counts as refused, unless it is seen to end */
};

static void add_line(struct agent_watch *watch, const char *text)
{
    if (watch->lines.count < MOST_LINES)
        strings_add(&watch->arena, &watch->lines,
                    arena_format(&watch->arena, "qodersbx: %s", text));
}

void agent_watch_note(struct agent_watch *watch, const struct event *event)
{
    struct event own = *event;
    if (watch->scanner && tally_admit(&watch->arena, &watch->tally, &own))
        add_line(watch, event->text);
}

struct diversion {
    struct agent_watch *watch;
    struct event_sink outer;
};

/* The agent has the screen, so what a command would say goes to the model. */
static void divert(void *context, const struct event *emitted)
{
    const struct diversion *diversion = context;
    struct event event = *emitted;
    if (event.type == EVENT_CURSOR || event.type == EVENT_PROGRESS)
        return;
    if (event.type == EVENT_NOTICE || event.type == EVENT_WARNING) {
        add_line(diversion->watch, event.text);
        event.audience = AUDIENCE_PROGRAMS;
    }
    diversion->outer.listener(diversion->outer.context, &event);
}

static void log_command(const struct open_command *command, enum event_type type)
{
    audit_event(&(struct event){.type = type, .call = command->id, .facts = command->facts});
}

static void close_command(struct open_command **link, bool is_logged)
{
    struct open_command *command = *link;
    if (is_logged)
        log_command(command, EVENT_END);
    *link = command->next;
    arena_free(&command->arena);
    free(command);
}

static void close_after(struct agent_watch *watch, size_t kept)
{
    struct open_command **link = &watch->open;
    for (; *link && kept; kept--)
        link = &(*link)->next;
    while (*link)
        close_command(link, (*link)->is_asked_about);
}

static struct plan plan_for(const struct agent_watch *watch, const struct tool_call *call)
{
    struct plan plan = *watch->sandbox->instance.plan;
    plan.folder = call->folder ?: plan.folder;
    return plan;
}

/* A guard that only protects is not worth stopping the agent for: the review names its file. */
static bool refresh_guards(struct agent_watch *watch, struct error *error)
{
    struct sandbox *sandbox = watch->sandbox;
    monitor_catch_up(&sandbox->monitor);
    live_scan_review(watch->scanner);
    bool hides_all = fit_refresh(&watch->fit, watch->scanner, error);
    watch->withheld->plan = watch->withheld->connections.plan = sandbox->instance.plan;
    hidden_reads_watch(&sandbox->hidden_reads, sandbox->peer.loop);
    network_forget_refusals(sandbox->network);
    return hides_all ||
           error_hint(error, "no tool can run until the user restarts the agent, or moves it away");
}

static bool admit_command(struct agent_watch *watch, const struct tool_call *call,
                          struct error *error)
{
    struct open_command *command = memory_new(sizeof *command);
    struct arena *arena = &command->arena;
    struct plan plan = plan_for(watch, call);
    struct run_request request = {.settings = plan.settings,
                                  .script = arena_copy(arena, call->command),
                                  .here = true,
                                  .streams = {-1, -1, -1}};
    struct admission gate = {.arena = arena, .request = &request, .is_in_agent = true};
    bool is_admitted = admission_pass(&gate, &plan, error);
    command->next = watch->open;
    command->id = run_new_id(arena);
    command->key = call->id ? arena_copy(arena, call->id) : request.script;
    command->facts = admission_facts(&gate);
    command->verdict = gate.verdict;
    command->started_ms = clock_ms();
    command->is_asked_about = gate.wants_yes && plan.settings->agent->asks;
    json_put_text(arena, command->facts, "scope", "hook");
    watch->open = command;
    if (is_admitted)
        log_command(command, EVENT_START);
    else if (command->is_asked_about)
        error->code = EAGAIN;
    else
        close_command(&watch->open, true);
    close_after(watch, MOST_OPEN);
    return is_admitted;
}

/* As agents spell a server's name in those of its tools. */
static const char *plainly(struct arena *arena, const char *name)
{
    char *plain = arena_copy(arena, name);
    for (char *at = plain; *(at += text_name_length(at, "_"));)
        *at = '_';
    return plain;
}

/* Of an MCP server that is behind no gateway, a tool's name is all that is known. Agents write it
 * as mcp__SERVER__TOOL or mcp_SERVER_TOOL. */
static const char *judge_server_tool(struct arena *arena, const struct settings *settings,
                                     const char *tool)
{
    const char *separator = text_starts_with(tool, "mcp__") ? "__" : "_";
    const char *server = text_after(tool, arena_format(arena, "mcp%s", separator));
    const char *end = server ? strstr(server, separator) : NULL;
    if (!end)
        return NULL;
    EACH (each, &settings->agent->servers)
        if (text_starts_with(plainly(arena, server),
                             plainly(arena, arena_format(arena, "%s%s", each->name, separator))))
            return NULL;
    struct json *definition = json_new(arena, JSON_OBJECT);
    json_put_text(arena, definition, "name", end + strlen(separator));
    struct tool_verdict verdict = tool_verdict_of(arena, settings, definition);
    return verdict.is_offered ? NULL
                              : tool_verdict_explain(arena, end + strlen(separator), &verdict);
}

static void log_tool(const struct agent_watch *watch, const char *tool, const char *refusal)
{
    AUTO_ARENA struct arena arena = {0};
    struct json *record = audit_record(&arena, "tool", watch->request->settings->workspace.identity,
                                       refusal ? "refused" : "sandboxed");
    json_put_text(&arena, record, "tool",
                  redact_text(&arena, NULL, arena_format(&arena, "%.*s", LONGEST_TOOL, tool)));
    audit_write(&arena, record);
}

static bool before_tool(struct agent_watch *watch, const struct tool_call *call,
                        struct error *error)
{
    if (audit_written() > MOST_LOGGED)
        return error_set(error, "this session has filled its share of the log; start a new one");
    if (!refresh_guards(watch, error))
        return false;
    if (call->command)
        return admit_command(watch, call, error);
    AUTO_ARENA struct arena arena = {0};
    const char *refusal = judge_server_tool(&arena, watch->request->settings, call->tool);
    log_tool(watch, call->tool, refusal);
    return !refusal || error_set(error, "%s", refusal);
}

static void read_output(const struct agent_watch *watch, const struct tool_call *call,
                        const struct verdict *verdict)
{
    struct plan plan = plan_for(watch, call);
    struct withheld *withheld = memory_new(sizeof *withheld);
    withheld_begin(withheld, &plan, call->command ?: "", verdict);
    withheld_read_errors(withheld, call->output, strlen(call->output));
    withheld->tally = watch->tally;
    withheld_end(withheld, call->status > 0);
    free(withheld);
}

static void after_tool(struct agent_watch *watch, const struct tool_call *call)
{
    const char *key = call->id ?: call->command;
    struct open_command **link = &watch->open;
    while (*link && !text_equal((*link)->key, key))
        link = &(*link)->next;
    struct open_command *command = *link;
    hidden_reads_catch_up(&watch->sandbox->hidden_reads);
    /* Any other tool's result may be a file's content. */
    if (command || text_ends_with(call->event, "Failure"))
        read_output(watch, call,
                    command ? &command->verdict : &(struct verdict){.class = CLASS_UNKNOWN});
    if (!command)
        return;
    struct arena *arena = &command->arena;
    if (command->is_asked_about) {
        json_put_text(arena, command->facts, "decision", "sandboxed");
        json_put_text(arena, command->facts, "confirmed", "agent");
        json_remove(command->facts, json_get(command->facts, "reason"));
    }
    if (call->status >= 0)
        json_put_integer(arena, command->facts, "status", call->status);
    json_put_integer(arena, command->facts, "durationMs",
                     (int64_t)(clock_ms() - command->started_ms));
    usage_move(watch->usage, arena, command->facts);
    close_command(link, true);
}

static void tell_model(struct agent_watch *watch, const char *event, struct buffer *reply)
{
    tool_call_answer(event, strings_join(&watch->arena, &watch->lines, "\n"), false, reply);
    arena_free(&watch->arena);
    watch->lines = (struct strings){0};
    watch->tally = (struct tally){0};
}

static int refuse(struct arena *arena, const struct agent_watch *watch,
                  const struct tool_call *call, const struct error *error, struct buffer *reply)
{
    const char *text = arena_format(arena, "qodersbx: %s",
                                    describe_redact(arena, watch->request->settings, error->text));
    if (error->code != EAGAIN) {
        buffer_format(reply, "%s\n", text);
        return SETUP_HOOK_BLOCKS;
    }
    tool_call_answer(call->event, text, true, reply);
    return 0;
}

static int answer(void *context, const struct buffer *request, struct buffer *reply)
{
    struct agent_watch *watch = context;
    AUTO_ARENA struct arena arena = {0};
    struct tool_call call = {0};
    struct error error = {0};
    struct diversion diversion = {.watch = watch};
    diversion.outer = event_listen(divert, &diversion);
    watch->was_called = true;
    int status = 0;
    if (!tool_call_read(&arena, &watch->request->settings->agent->shell_tools, buffer_text(request),
                        request->length, &call, &error) ||
        (call.moment == TOOL_BEFORE && !before_tool(watch, &call, &error))) {
        status = refuse(&arena, watch, &call, &error, reply);
    } else if (call.moment == TOOL_AFTER) {
        after_tool(watch, &call);
        tell_model(watch, call.event, reply);
    } else {
        const struct plan *plan = watch->sandbox->instance.plan;
        tool_call_answer(call.event,
                         call.moment == TOOL_SESSION_START ? plan_prompt(&arena, plan) : "", false,
                         reply);
    }
    event_listen(diversion.outer.listener, diversion.outer.context);
    return status;
}

void agent_watch_start(struct arena *arena, struct agent_watch *watch)
{
    fit_start(&watch->fit, watch->sandbox,
              &(struct fit_need){.guards = plan_fingerprint_guards(watch->plan)});
    watch->scanner = live_scan_new(arena, watch->plan);
    const struct agent_setup *setup = watch->request->settings->agent;
    watch->server = (struct hook_server){.peer = &watch->sandbox->peer,
                                         .answer = answer,
                                         .context = watch,
                                         .gate = setup->servers.count ? setup->gate : -1,
                                         .session = watch->session};
    hook_server_start(&watch->server);
}

void agent_watch_stop(struct agent_watch *watch)
{
    hook_server_stop(&watch->server);
    close_after(watch, 0);
    fit_stop(&watch->fit);
}

void agent_watch_review(struct agent_watch *watch)
{
    hook_server_close_gate(&watch->server);
    live_scan_review(watch->scanner);
    plan_tell_kept_lines(watch->sandbox->instance.plan, "");
}

void agent_watch_free(struct agent_watch *watch)
{
    if (watch->scanner)
        live_scan_free(watch->scanner);
    watch->scanner = NULL;
    arena_free(&watch->fit.arena);
    arena_free(&watch->arena);
}
