#include "front/mcp/own_server.h"

#include "front/cli/cmd_plan.h"
#include "front/cli/launch.h"
#include "front/cli/say.h"
#include "front/mcp/mcp_stream.h"
#include "front/mcp/own_call.h"
#include "workspace/session.h"

enum { MOST_CALLS = 32, MOST_UNSENT = 1 << 20, UNSUPPORTED_REVISION = -32022 };

const char *const own_server_revisions[] = {"2026-07-28", "2025-11-25", "2025-06-18",
                                            "2025-03-26", "2024-11-05", NULL};

struct own_server {
    struct arena *arena;
    const struct invocation *invocation;
    const char *policy;
    struct mcp_stream client;
    struct running_call *calls;
    VECTOR(struct command_trace) traces;
};

struct json *own_server_describe(struct arena *arena)
{
    struct json *about = json_new(arena, JSON_OBJECT);
    json_put_text(arena, about, "name", "qodersbx");
    json_put_text(arena, about, "version", QODERSBX_VERSION);
    return about;
}

static struct strings list_revisions(struct arena *arena)
{
    struct strings revisions = {0};
    strings_add_vector(arena, &revisions, own_server_revisions);
    return revisions;
}

static void answer(struct own_server *server, struct arena *arena, const char *id,
                   bool is_stateless, struct json *result)
{
    if (is_stateless)
        json_put_text(arena, result, "resultType", "complete");
    jsonrpc_write_result(&server->client.outgoing, id, result);
}

static void introduce(const struct own_server *server, struct arena *arena,
                      const struct json *params, bool is_stateless, struct json *result)
{
    struct strings revisions = list_revisions(arena);
    const char *asked = json_get_text(params, "protocolVersion") ?: "";
    json_put_object(arena, json_put_object(arena, result, "capabilities"), "tools");
    json_put_text(arena, result, "instructions", server->policy);
    if (is_stateless) {
        json_put(result, "supportedVersions", json_new_strings(arena, &revisions));
        json_put(json_put_object(arena, result, "_meta"), JSONRPC_META "serverInfo",
                 own_server_describe(arena));
        return;
    }
    bool is_known = strings_contain(&revisions, asked) && !text_equal(asked, *revisions.items);
    json_put_text(arena, result, "protocolVersion", is_known ? asked : revisions.items[1]);
    json_put(result, "serverInfo", own_server_describe(arena));
}

static const char *find_obstacle(const struct own_server *server, const struct jsonrpc *message)
{
    size_t count = 0;
    for (const struct running_call *each = server->calls; each; each = each->next, count++) {
        if (jsonrpc_is_same_id(each->id, message->id))
            return "that id is in use";
        if (text_equal(each->tool, "undo") || text_equal(message->name, "undo"))
            return "undo cannot run beside another call; wait for its end";
    }
    return count < MOST_CALLS ? NULL : "32 calls are running already";
}

static void start_call(struct own_server *server, struct arena *arena,
                       const struct jsonrpc *message, const struct json *params)
{
    struct own_call call = {.invocation = server->invocation,
                            .tool = message->name,
                            .arguments = json_get(params, "arguments")};
    struct error error;
    const char *mistake = own_tools_check(arena, &call) ?: find_obstacle(server, message);
    if (mistake) {
        jsonrpc_write_error(&server->client.outgoing, message->id, JSONRPC_BAD_PARAMS, mistake);
        return;
    }
    if (server->traces.count)
        call.last = server->traces.items[server->traces.count - 1];
    struct running_call *running = memory_new(sizeof *running);
    running->id = arena_copy(&running->arena, message->id);
    running->tool = arena_copy(&running->arena, message->name);
    running->is_stateless = message->revision;
    if (own_call_start(running, server->client.loop, &call, &error)) {
        running->next = server->calls;
        server->calls = running;
        return;
    }
    jsonrpc_write_error(&server->client.outgoing, message->id, JSONRPC_FAILED, error.text);
    own_call_free(running);
}

static void refuse_revision(struct own_server *server, struct arena *arena,
                            const struct jsonrpc *message)
{
    struct strings revisions = list_revisions(arena);
    struct json *error = json_new(arena, JSON_OBJECT);
    json_put_integer(arena, error, "code", UNSUPPORTED_REVISION);
    json_put_text(arena, error, "message", "qodersbx: that revision of MCP is not supported");
    struct json *data = json_put_object(arena, error, "data");
    json_put(data, "supported", json_new_strings(arena, &revisions));
    json_put_text(arena, data, "requested", message->revision);
    jsonrpc_write(&server->client.outgoing, message->id, "error", error);
}

static void take_request(struct own_server *server, struct arena *arena,
                         const struct jsonrpc *message, const struct json *params)
{
    const char *method = message->method;
    bool discovers = text_equal(method, "server/discover");
    struct json *result = json_new(arena, JSON_OBJECT);
    if (text_equal(method, "tools/call")) {
        start_call(server, arena, message, params);
        return;
    }
    if (discovers || text_equal(method, "initialize")) {
        introduce(server, arena, params, discovers, result);
    } else if (text_equal(method, "tools/list")) {
        json_put(result, "tools", own_tools_list(arena));
    } else if (!text_equal(method, "ping")) {
        jsonrpc_write_error(&server->client.outgoing, message->id, JSONRPC_UNKNOWN_METHOD,
                            "this server has no such method");
        return;
    }
    if (discovers || (message->revision && json_get(result, "tools"))) {
        json_put_integer(arena, result, "ttlMs", 0);
        json_put_text(arena, result, "cacheScope", "private");
    }
    answer(server, arena, message->id, discovers || message->revision, result);
}

static void receive(void *context, struct arena *arena, const struct jsonrpc *message)
{
    struct own_server *server = context;
    struct strings revisions = list_revisions(arena);
    struct error error;
    const struct json *all = message->fault
                                 ? NULL
                                 : json_parse_at_most(arena, message->bytes, message->length,
                                                      JSONRPC_MOST_VALUES, &error);
    if (!all)
        jsonrpc_write_error(
            &server->client.outgoing, message->method ? message->id : NULL, message->code,
            arena_format(arena, "the message was refused: %s", message->fault ?: error.text));
    else if (message->id && message->revision && !strings_contain(&revisions, message->revision))
        refuse_revision(server, arena, message);
    else if (message->id && message->method)
        take_request(server, arena, message, json_get(all, "params"));
    else if (text_equal(message->method, "notifications/cancelled"))
        for (struct running_call *each = server->calls; each; each = each->next)
            if (jsonrpc_is_same_id(each->id, message->cancelled))
                own_call_cancel(each);
}

static void finish_call(struct own_server *server, struct running_call *running)
{
    struct command_trace trace = {0};
    struct json *result = own_call_finish(running, &trace);
    if (trace.before != trace.after)
        PUSH(server->arena, &server->traces, trace);
    if (text_equal(running->tool, "undo") && !json_is_true(json_get(result, "isError")))
        server->traces.count--;
    if (!running->is_cancelled)
        answer(server, &running->arena, running->id, running->is_stateless, result);
    own_call_free(running);
}

static void tend_calls(struct own_server *server)
{
    for (struct running_call **link = &server->calls, *running; (running = *link);) {
        if (server->client.is_broken)
            own_call_cancel(running);
        if (running->has_ended) {
            *link = running->next;
            finish_call(server, running);
        } else {
            link = &running->next;
        }
    }
}

int own_server_run(struct arena *arena, struct invocation *invocation)
{
    struct settings *settings = &invocation->settings;
    struct own_server server = {.arena = arena,
                                .invocation = invocation,
                                .client = {.receive = receive, .context = &server}};
    struct plan plan;
    struct error error;
    settings->enabled = settings->enforced = true;
    settings->limits.timeout_ms = settings->limits.timeout_ms ?: settings->mcp.timeout_ms;
    settings->audit.agent = settings->audit.agent ?: "mcp";
    settings->audit.session = settings->audit.session ?: session_new_id(arena);
    launch_prepare_process();
    error_set(&error, "mcp serve takes only options, and no --escalate");
    if (invocation->words.count || invocation->script || invocation->escalate ||
        !cmd_plan_build(arena, settings, &plan, &error))
        return say_error(&error);
    server.policy = plan_prompt(arena, &plan);
    struct loop *loop = loop_new();
    mcp_stream_start(&server.client, loop, STDIN_FILENO, STDOUT_FILENO);
    for (;;) {
        tend_calls(&server);
        mcp_stream_prepare(&server.client, server.client.outgoing.length < MOST_UNSENT);
        if (!server.calls && (server.client.has_ended || server.client.is_broken))
            break;
        loop_turn(loop);
    }
    mcp_stream_finish(&server.client);
    loop_free(loop);
    return 0;
}
