#include "front/cli/cmd_mcp.h"

#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "front/mcp/gateway.h"
#include "front/mcp/own_server.h"
#include "front/mcp/tool_listing.h"

int cmd_mcp_run_for(struct arena *arena, char **arguments, const struct settings *agent)
{
    struct mcp_server server = {0};
    struct settings *settings = &server.invocation.settings;
    bool as_json = false;
    bool accepts = false;
    bool lists = text_equal(*arguments, "tools");
    bool serves = text_equal(*arguments, "serve");
    const struct own_option own[] = {{.name = "--url", .value = &server.url},
                                     {.name = "--header", .values = &server.headers},
                                     {.name = lists ? "--json" : NULL, .present = &as_json},
                                     {.name = "--accept", .present = &accepts},
                                     {0}};
    struct error error;
    error_set(&error, "mcp takes run, tools or serve; see qodersbx mcp --help");
    if ((!lists && !serves && !text_equal(*arguments, "run")) ||
        !options_read(arena, options_copy(arena, arguments + 1), serves ? NULL : own,
                      &server.invocation, &error))
        return say_error(&error);
    if (agent) {
        settings->audit = agent->audit;
        settings->task.name = agent->task.name ?: settings->task.name;
    }
    if (lists)
        return tool_listing_show(arena, &server, accepts, as_json, &error) ? 0 : say_error(&error);
    return serves ? own_server_run(arena, &server.invocation) : gateway_run(arena, &server);
}

static int run(struct arena *arena, char **arguments)
{
    return cmd_mcp_run_for(arena, arguments, NULL);
}

const struct subcommand cmd_mcp = {
    .name = "mcp",
    .usage = "run [OPTION...] (-- SERVER [ARG...] | --url URL)\n"
             "       | tools [OPTION...] [--json] [--accept] [-- SERVER... | --url URL]\n"
             "       | serve [OPTION...]",
    .summary = "Confine an MCP server and cap its tools, or be one",
    .details = "  run              Stand in for a server, on the standard streams\n"
               "  tools            Show each tool's verdict; by default of the servers used here\n"
               "  serve            Give an MCP client a sandboxed shell\n"
               "  --url URL        A remote server\n"
               "  --header HEADER  For it, as in 'Authorization: Bearer ${MY_TOKEN}'\n"
               "  --accept         Take the definitions that have changed\n"
               "  --json           As JSON\n",
    .run = run,
};
