#include "front/mcp/tool_listing.h"

#include "base/event.h"
#include "base/line.h"
#include "front/cli/launch.h"
#include "front/cli/subcommand.h"
#include "front/mcp/catalogue.h"
#include "front/mcp/own_server.h"
#include "policy/mcp/definitions.h"

#include <stdio.h>

struct inquiry {
    struct arena *arena;
    struct mcp_server *server;
    struct jsonrpc answer; /* has bytes once it has come */
    bool is_late;
    struct error *error;
};

static void on_message(void *context, UNUSED struct arena *arena, const struct jsonrpc *message)
{
    struct inquiry *inquiry = context;
    if (message->method && message->id)
        jsonrpc_write_error(&inquiry->server->stream.outgoing, message->id, JSONRPC_UNKNOWN_METHOD,
                            "this client only lists tools");
    else if (!message->method && !message->fault && !inquiry->answer.bytes)
        inquiry->answer = (struct jsonrpc){
            .bytes = arena_copy_bytes(inquiry->arena, message->bytes, message->length),
            .length = message->length,
            .is_error = message->is_error};
}

static void on_deadline(void *context)
{
    ((struct inquiry *)context)->is_late = true;
}

static bool ask(struct inquiry *inquiry, const char *method, const struct json *params)
{
    static unsigned serial;
    struct mcp_stream *stream = &inquiry->server->stream;
    struct timer timer = {.expired = on_deadline, .context = inquiry};
    inquiry->answer = (struct jsonrpc){0};
    jsonrpc_write_request(&stream->outgoing, arena_format(inquiry->arena, "%u", ++serial), method,
                          params);
    loop_start_timer(stream->loop, &timer, inquiry->server->invocation.settings.mcp.timeout_ms);
    while (!inquiry->answer.bytes && !stream->has_ended && !inquiry->is_late) {
        mcp_stream_prepare(stream, true);
        loop_turn(stream->loop);
    }
    loop_stop_timer(stream->loop, &timer);
    return inquiry->answer.bytes ||
           error_set(inquiry->error, "the server gave no answer to %s", method);
}

/* What each request carries where a server knows no `initialize`, or else NULL. */
static struct json *greet(struct inquiry *inquiry)
{
    struct arena *arena = inquiry->arena;
    struct json *params = json_new(arena, JSON_OBJECT);
    json_put_text(arena, params, "protocolVersion", own_server_revisions[1]);
    json_put_object(arena, params, "capabilities");
    json_put(params, "clientInfo", own_server_describe(arena));
    if (!ask(inquiry, "initialize", params) || !inquiry->answer.is_error) {
        jsonrpc_write_request(&inquiry->server->stream.outgoing, NULL, "notifications/initialized",
                              NULL);
        return NULL;
    }
    struct json *meta = json_new(arena, JSON_OBJECT);
    json_put_text(arena, meta, JSONRPC_META "protocolVersion", own_server_revisions[0]);
    json_put_object(arena, meta, JSONRPC_META "clientCapabilities");
    json_put(meta, JSONRPC_META "clientInfo", own_server_describe(arena));
    return meta;
}

static bool fetch_pages(struct inquiry *inquiry, struct json *tools)
{
    struct arena *arena = inquiry->arena;
    struct json *params = json_new(arena, JSON_OBJECT);
    struct json *meta = greet(inquiry);
    size_t room = JSONRPC_MAX_BYTES;
    if (meta)
        json_put(params, "_meta", meta);
    for (int pages = 0; pages < CATALOGUE_MOST_PAGES && room; pages++) {
        const struct json *page = inquiry->answer.bytes && ask(inquiry, "tools/list", params)
                                      ? catalogue_read_page(arena, &inquiry->answer, inquiry->error)
                                      : NULL;
        const char *cursor = json_get_text(json_get(page, "result"), "nextCursor");
        JSON_EACH (tool, json_get(json_get(page, "result"), "tools"))
            json_put(tools, NULL, json_copy(arena, tool));
        if (!cursor || !*cursor)
            return page;
        json_put_text(arena, params, "cursor", cursor);
        room -= SMALLER(room, inquiry->answer.length);
    }
    return error_set(inquiry->error, "the server's list of tools has no end");
}

static bool fetch(struct arena *arena, struct mcp_server *server, struct json *tools,
                  struct error *error)
{
    struct inquiry inquiry = {.arena = arena, .server = server, .error = error};
    struct loop *loop = loop_new();
    launch_prepare_process();
    server->stream = (struct mcp_stream){.receive = on_message, .context = &inquiry};
    server->invocation.settings.checkpoint.mode = CHECKPOINT_NEVER;
    bool is_started =
        mcp_server_prepare(arena, server, error) && mcp_server_start(arena, server, loop, error);
    bool is_fetched = is_started && fetch_pages(&inquiry, tools);
    if (is_started)
        mcp_server_stop(server);
    buffer_free(&server->last_words);
    loop_free(loop);
    return is_fetched;
}

static struct json *describe(struct definitions *definitions, const struct settings *settings,
                             const struct json *tool, bool accepts)
{
    struct arena *arena = definitions->arena;
    const char *name = json_get_text(tool, "name");
    struct tool_verdict verdict = definitions_judge(definitions, settings, tool);
    const struct json *before = definitions_before(definitions, name);
    bool is_accepted = accepts && definitions_accept(definitions, name);
    if (is_accepted)
        verdict = definitions_judge(definitions, settings, tool);
    struct json *row = json_new(arena, JSON_OBJECT);
    json_put_text(arena, row, "server", json_get_text(definitions->root, "server"));
    json_put_text(arena, row, "name", name);
    json_put_text(arena, row, "verdict", verdict.is_offered ? "offered" : "withheld");
    json_put_text(arena, row, "kind", tool_verdict_kind_name(verdict.kind));
    json_put_text(arena, row, "reason", verdict.reason);
    json_put(row, "definition", json_copy(arena, tool));
    if (before) {
        json_put(row, "before", json_copy(arena, before));
        json_put_bool(arena, row, "accepted", is_accepted);
    }
    return row;
}

/* With no `tools`, those of the file. */
static bool add_rows(struct arena *arena, const struct mcp_server *server, const struct json *tools,
                     bool accepts, struct json *rows, struct error *error)
{
    AUTO_DEFINITIONS struct definitions definitions = {0};
    if (!definitions_open(arena, server->definitions, server->label, &definitions, error))
        return false;
    JSON_EACH (tool, tools ?: definitions_list(&definitions))
        json_put(rows, NULL, describe(&definitions, &server->invocation.settings, tool, accepts));
    return definitions_save(&definitions, error);
}

static const char *printable(struct arena *arena, const struct json *value)
{
    AUTO_BUFFER struct buffer text = {0};
    if (value)
        json_write(value, JSON_ONE_LINE, &text);
    return line_printable(arena, text_trim(arena, buffer_text(&text)));
}

static void print_changes(struct arena *arena, const struct json *one, const struct json *other,
                          const char *word)
{
    JSON_EACH (member, one)
        if (!text_equal(printable(arena, member), printable(arena, json_get(other, member->key))))
            printf("      %s %s: %s\n", word, line_printable(arena, member->key),
                   printable(arena, member));
}

static void print_rows(struct arena *arena, const struct json *rows)
{
    const char *server = NULL;
    JSON_EACH (row, rows) {
        const struct json *before = json_get(row, "before");
        if (!text_equal(server, json_get_text(row, "server")))
            printf("%s\n", line_printable(arena, server = json_get_text(row, "server")));
        printf("  %-8s  %-28s  %s\n", json_get_text(row, "verdict"),
               line_printable(arena, json_get_text(row, "name")),
               line_printable(arena, json_get_text(row, "reason")));
        if (!before)
            continue;
        print_changes(arena, before, json_get(row, "definition"), "old");
        print_changes(arena, json_get(row, "definition"), before, "new");
        puts(json_is_true(json_get(row, "accepted")) ? "      the change is accepted"
                                                     : "      --accept takes the change");
    }
}

bool tool_listing_show(struct arena *arena, struct mcp_server *server, bool accepts, bool as_json,
                       struct error *error)
{
    const struct invocation *invocation = &server->invocation;
    struct json *rows = json_new(arena, JSON_ARRAY);
    struct json *tools = NULL;
    struct strings paths = {0};
    if (server->url || invocation->script || invocation->words.count) {
        if (!fetch(arena, server, tools = json_new(arena, JSON_ARRAY), error))
            return false;
        strings_add(arena, &paths, server->definitions);
    } else {
        paths = definitions_all_paths(arena, &invocation->settings);
    }
    EACH (path, &paths) {
        server->definitions = *path;
        if (!add_rows(arena, server, tools, accepts, rows, error))
            return false;
    }
    if (as_json)
        subcommand_print_json(rows, JSON_INDENTED);
    else if (rows->first)
        print_rows(arena, rows);
    else
        event_notice(tools ? "the server has no tools"
                           : "no server has been used in this workspace; name one after --");
    return true;
}
