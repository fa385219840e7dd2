#include "front/mcp/gateway.h"

#include "base/clock.h"
#include "base/units.h"
#include "front/cli/launch.h"
#include "front/cli/say.h"
#include "front/mcp/catalogue.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_OPEN = 4096, BACKLOG_BYTES = 1 << 20, TICK_MS = 250, LINGER_MS = 2000 };

/* A request of the client's that has no answer yet, or our own for the server's tools. */
struct open_request {
    struct open_request *next;
    char *id;
    uint64_t heard_ms;
    bool lists_tools;
    bool is_endless;
    struct buffer held; /* a call that waits until the tools are known */
};

struct gateway {
    struct mcp_server *server;
    struct mcp_stream client;
    struct catalogue catalogue;
    struct open_request *open;
    size_t open_count;
    size_t held_bytes;
    bool was_asked;
    const char *ending; /* why no request can be answered any more */
    struct timer tick;

    struct open_request *listing; /* our own, or NULL */
    struct buffer listing_meta;
    unsigned pages;
};

/* A server may take any other for a way to call a tool. */
static const char known_methods[] =
    " initialize ping server/discover tools/list tools/call resources/list resources/read"
    " resources/templates/list resources/subscribe resources/unsubscribe prompts/list prompts/get"
    " completion/complete logging/setLevel subscriptions/listen tasks/get tasks/result tasks/list"
    " tasks/cancel tasks/update ";

static struct buffer *to_client(struct gateway *gateway)
{
    return &gateway->client.outgoing;
}

static struct open_request *find_request(const struct gateway *gateway, const char *id)
{
    struct open_request *request = gateway->open;
    while (request && !jsonrpc_is_same_id(request->id, id))
        request = request->next;
    return request;
}

static struct open_request *open_request(struct gateway *gateway, const char *id,
                                         const char *method)
{
    struct open_request *request = memory_new(sizeof *request);
    struct open_request **end = &gateway->open;
    *request = (struct open_request){.id = memcpy(memory_new(strlen(id) + 1), id, strlen(id) + 1),
                                     .heard_ms = clock_ms(),
                                     .lists_tools = text_equal(method, "tools/list"),
                                     .is_endless = text_equal(method, "subscriptions/listen") ||
                                                   text_equal(method, "tasks/result")};
    while (*end)
        end = &(*end)->next;
    gateway->open_count++;
    return *end = request;
}

static void release(struct gateway *gateway, struct open_request *request)
{
    gateway->held_bytes -= request->held.length;
    buffer_free(&request->held);
}

static void close_request(struct gateway *gateway, struct open_request *request)
{
    struct open_request **link = &gateway->open;
    while (*link != request)
        link = &(*link)->next;
    *link = request->next;
    gateway->open_count--;
    if (gateway->listing == request)
        gateway->listing = NULL;
    release(gateway, request);
    free(request->id);
    free(request);
}

static void fail_request(struct gateway *gateway, struct open_request *request, const char *why)
{
    if (request != gateway->listing)
        jsonrpc_write_error(to_client(gateway), request->id, JSONRPC_FAILED, why);
    close_request(gateway, request);
}

static void fail_all(struct gateway *gateway, bool only_held, const char *why)
{
    for (struct open_request *request = gateway->open, *next; request; request = next) {
        next = request->next;
        if (!only_held || request->held.length || request == gateway->listing)
            fail_request(gateway, request, why);
    }
}

/* A tool's own error reaches the model, where one of the protocol may not. */
static void refuse_call(struct gateway *gateway, struct arena *arena, const struct jsonrpc *call)
{
    const char *refusal = catalogue_refusal(&gateway->catalogue, call->name);
    const char *why = refusal ?: arena_format(arena, "the server has no tool %.128s", call->name);
    catalogue_log_call(&gateway->catalogue, call->name, why);
    if (!refusal) {
        jsonrpc_write_error(to_client(gateway), call->id, JSONRPC_BAD_PARAMS, why);
        return;
    }
    struct json *result =
        jsonrpc_tool_result(arena, arena_format(arena, "qodersbx: %s", why), true);
    if (call->revision)
        json_put_text(arena, result, "resultType", "complete");
    jsonrpc_write_result(to_client(gateway), call->id, result);
}

static void pass_call(struct gateway *gateway, const struct jsonrpc *call)
{
    mcp_stream_forward(&gateway->server->stream, call);
    catalogue_log_call(&gateway->catalogue, call->name, NULL);
}

static void decide_held_calls(struct gateway *gateway)
{
    for (struct open_request *request = gateway->open, *next; request; request = next) {
        next = request->next;
        if (!request->held.length)
            continue;
        AUTO_ARENA struct arena arena = {0};
        struct jsonrpc call = jsonrpc_read(&arena, request->held.bytes, request->held.length);
        if (catalogue_offers(&gateway->catalogue, call.name) ||
            catalogue_passes_unlisted(&gateway->catalogue, call.name)) {
            pass_call(gateway, &call);
            release(gateway, request);
        } else {
            refuse_call(gateway, &arena, &call);
            close_request(gateway, request);
        }
    }
}

/* Where each request names the protocol's revision, ours names the client's. */
static void ask_for_tools(struct gateway *gateway, struct arena *arena, const char *cursor)
{
    static unsigned serial;
    struct error ignored;
    const struct buffer *text = &gateway->listing_meta;
    const struct json *meta =
        json_parse_at_most(arena, buffer_text(text), text->length, JSONRPC_MOST_VALUES, &ignored);
    struct json *params = json_new(arena, JSON_OBJECT);
    JSON_EACH (member, meta)
        if (member->key && text_starts_with(member->key, JSONRPC_META) &&
            !strstr(member->key, "task"))
            json_put(json_get(params, "_meta") ?: json_put_object(arena, params, "_meta"),
                     member->key, json_copy(arena, member));
    if (cursor)
        json_put_text(arena, params, "cursor", cursor);
    const char *id = arena_format(arena, "\"qodersbx-%d-%u\"", getpid(), ++serial);
    gateway->listing = open_request(gateway, id, "tools/list");
    jsonrpc_write_request(&gateway->server->stream.outgoing, id, "tools/list", params);
}

/* A client may have its list from an earlier day, and the user may have accepted a change. */
static void hold_call(struct gateway *gateway, struct arena *arena, struct open_request *request,
                      const struct jsonrpc *call)
{
    buffer_add(&request->held, call->bytes, call->length);
    gateway->held_bytes += call->length;
    if (gateway->listing)
        return;
    catalogue_forget(&gateway->catalogue);
    buffer_truncate(&gateway->listing_meta, 0);
    buffer_add_text(&gateway->listing_meta, call->meta ?: "");
    gateway->pages = 0;
    ask_for_tools(gateway, arena, NULL);
}

static void take_own_page(struct gateway *gateway, struct arena *arena, const struct json *page)
{
    const char *cursor = json_get_text(json_get(page, "result"), "nextCursor");
    close_request(gateway, gateway->listing);
    if (!cursor || !*cursor)
        decide_held_calls(gateway);
    else if (++gateway->pages < CATALOGUE_MOST_PAGES)
        ask_for_tools(gateway, arena, cursor);
    else
        fail_all(gateway, true, "the server's list of tools has no end");
}

static void take_tools(struct gateway *gateway, struct arena *arena, struct open_request *request,
                       const struct jsonrpc *response)
{
    struct error error;
    size_t removed = 0;
    struct json *page = catalogue_read_page(arena, response, &error);
    bool is_read = page && catalogue_filter(&gateway->catalogue, arena, page, &removed, &error);
    if (request == gateway->listing && is_read) {
        take_own_page(gateway, arena, page);
    } else if (request == gateway->listing) {
        fail_all(gateway, true, error.text);
    } else if (!is_read) {
        fail_request(gateway, request, error.text);
    } else {
        if (removed)
            json_write(page, JSON_ONE_LINE, to_client(gateway));
        else
            mcp_stream_forward(&gateway->client, response);
        close_request(gateway, request);
    }
}

static void note_life(struct gateway *gateway)
{
    for (struct open_request *request = gateway->open; request; request = request->next)
        request->heard_ms = clock_ms();
}

static void from_server(void *context, struct arena *arena, const struct jsonrpc *message)
{
    struct gateway *gateway = context;
    struct open_request *request = message->method ? NULL : find_request(gateway, message->id);
    if (message->fault) {
        const char *why =
            arena_format(arena, "a line of the server's was dropped: %s", message->fault);
        event_warning("%s", why);
        if (!message->bytes || (request && request == gateway->listing))
            fail_all(gateway, message->bytes != NULL, why);
        else if (request)
            fail_request(gateway, request, why);
    } else if (message->method || (!message->id && message->is_error)) {
        if (text_equal(message->method, "notifications/tools/list_changed") && !gateway->listing)
            catalogue_forget(&gateway->catalogue);
        if (message->id || text_equal(message->method, "notifications/progress"))
            note_life(gateway);
        mcp_stream_forward(&gateway->client, message);
    } else if (!request || request->held.length) {
        return; /* it is late, or would let a list pass under an id that only a client equates */
    } else if (request == gateway->listing || (request->lists_tools && !message->is_error)) {
        take_tools(gateway, arena, request, message);
    } else {
        mcp_stream_forward(&gateway->client, message);
        close_request(gateway, request);
    }
}

static bool is_behind(const struct gateway *gateway)
{
    return gateway->open_count >= MOST_OPEN ||
           gateway->held_bytes + gateway->server->stream.outgoing.length > JSONRPC_MAX_BYTES;
}

static void take_request(struct gateway *gateway, struct arena *arena,
                         const struct jsonrpc *message)
{
    struct buffer *out = to_client(gateway);
    const char *id = message->id;
    bool is_call = text_equal(message->method, "tools/call");
    gateway->was_asked = true;
    if (strchr(message->method, ' ') ||
        !strstr(known_methods, arena_format(arena, " %s ", message->method)))
        jsonrpc_write_error(out, id, JSONRPC_UNKNOWN_METHOD, "MCP has no such method");
    else if (find_request(gateway, id))
        jsonrpc_write_error(out, id, JSONRPC_BAD_MESSAGE, "that id is in use");
    else if (gateway->ending || is_behind(gateway))
        jsonrpc_write_error(out, id, JSONRPC_FAILED,
                            gateway->ending ?: "the server is too far behind");
    else if (is_call && !message->name)
        jsonrpc_write_error(out, id, JSONRPC_BAD_PARAMS, "the call names no tool");
    else if (is_call && (gateway->listing || !catalogue_offers(&gateway->catalogue, message->name)))
        hold_call(gateway, arena, open_request(gateway, id, message->method), message);
    else if (open_request(gateway, id, message->method) && is_call)
        pass_call(gateway, message);
    else
        mcp_stream_forward(&gateway->server->stream, message);
}

static void from_client(void *context, struct arena *arena, const struct jsonrpc *message)
{
    struct gateway *gateway = context;
    if (message->fault) {
        jsonrpc_write_error(to_client(gateway), message->method ? message->id : NULL, message->code,
                            arena_format(arena, "the message was refused: %s", message->fault));
        return;
    }
    if (message->method && message->id) {
        take_request(gateway, arena, message);
        return;
    }
    if (message->method && !text_starts_with(message->method, "notifications/")) {
        jsonrpc_write_error(to_client(gateway), NULL, JSONRPC_BAD_MESSAGE, "a request needs an id");
        return;
    }
    struct open_request *cancelled = text_equal(message->method, "notifications/cancelled")
                                         ? find_request(gateway, message->cancelled)
                                         : NULL;
    if (cancelled && cancelled != gateway->listing)
        close_request(gateway, cancelled);
    if (!message->method)
        note_life(gateway);
    if (!gateway->ending && gateway->server->stream.outgoing.length <= JSONRPC_MAX_BYTES)
        mcp_stream_forward(&gateway->server->stream, message);
}

static void on_tick(void *context)
{
    struct gateway *gateway = context;
    AUTO_ARENA struct arena arena = {0};
    uint64_t timeout_ms = gateway->server->invocation.settings.mcp.timeout_ms;
    for (struct open_request *request = gateway->open, *next; request; request = next) {
        next = request->next;
        if (request->is_endless || clock_ms() - request->heard_ms < timeout_ms)
            continue;
        buffer_format(&gateway->server->stream.outgoing,
                      "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cancelled\",\"params\":{"
                      "\"requestId\":%s}}\n",
                      request->id);
        fail_request(gateway, request,
                     arena_format(&arena, "the server gave no answer in %s (qodersbx.mcp.timeout)",
                                  units_time(&arena, timeout_ms)));
    }
    /* Calls that came later than a list that is overdue. */
    if (!gateway->listing && gateway->held_bytes)
        ask_for_tools(gateway, &arena, NULL);
}

static bool awaits_answers(const struct gateway *gateway)
{
    for (const struct open_request *request = gateway->open; request; request = request->next)
        if (!request->is_endless)
            return true;
    return false;
}

static void relay(struct gateway *gateway, struct loop *loop)
{
    struct mcp_stream *server = &gateway->server->stream;
    struct mcp_stream *client = &gateway->client;
    for (;;) {
        mcp_stream_prepare(client, client->outgoing.length <= JSONRPC_MAX_BYTES);
        mcp_stream_prepare(server, client->outgoing.length <= BACKLOG_BYTES);
        if (server->has_ended || client->is_broken ||
            (client->has_ended && !awaits_answers(gateway)))
            break;
        if (!gateway->tick.running && awaits_answers(gateway))
            loop_start_timer(loop, &gateway->tick, TICK_MS);
        loop_turn(loop);
    }
    loop_stop_timer(loop, &gateway->tick);
}

/* A client shows the answer to its first request, and seldom standard error. */
static void tell_of_end(struct gateway *gateway, struct loop *loop, const char *why)
{
    gateway->ending = why;
    fail_all(gateway, false, why);
    for (unsigned waited = 0; waited < LINGER_MS && !gateway->was_asked &&
                              !gateway->client.has_ended && !isatty(STDIN_FILENO);
         waited += TICK_MS) {
        mcp_stream_prepare(&gateway->client, true);
        loop_run_for(loop, TICK_MS);
    }
    mcp_stream_finish(&gateway->client);
}

int gateway_run(struct arena *arena, struct mcp_server *server)
{
    struct error error;
    struct gateway gateway = {.server = server,
                              .client = {.receive = from_client, .context = &gateway},
                              .catalogue.server = server,
                              .tick = {.expired = on_tick, .context = &gateway}};
    launch_prepare_process();
    bool is_ready = mcp_server_prepare(arena, server, &error);
    if (server->invocation.dry_run)
        return !is_ready     ? say_error(&error)
               : server->url ? 0
                             : launch_command(arena, &server->invocation, LAUNCH_FRESH, NULL);
    struct loop *loop = loop_new();
    int status = STATUS_FAILED;
    server->stream = (struct mcp_stream){.receive = from_server, .context = &gateway};
    mcp_stream_start(&gateway.client, loop, STDIN_FILENO, STDOUT_FILENO);
    if (is_ready && mcp_server_start(arena, server, loop, &error)) {
        relay(&gateway, loop);
        mcp_stream_prepare(&gateway.client, false);
        gateway.ending = "the server has ended";
        status = mcp_server_stop(server);
        tell_of_end(&gateway, loop, mcp_server_describe_end(arena, server, status));
    } else {
        say_error(&error);
        tell_of_end(&gateway, loop, error.text);
    }
    catalogue_free(&gateway.catalogue);
    buffer_free(&gateway.listing_meta);
    buffer_free(&server->last_words);
    loop_free(loop);
    return status;
}
