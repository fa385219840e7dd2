#include "front/mcp/agent_gate.h"

#include "base/packet.h"
#include "base/path.h"
#include "base/process.h"
#include "front/agents/host_program.h"
#include "front/cli/cmd_mcp.h"
#include "front/mcp/gateway.h"
#include "policy/managed/bounds.h"
#include "policy/settings/agent_setup.h"
#include "policy/settings/load.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { MOST_GATEWAYS = 64, GATE_FD = 3, PATIENCE_SECONDS = 30, LONGEST_NUMBER = 8 };

/* The sandbox chooses only which of the user's servers it gets. */
static const struct agent_server *read_choice(const struct agent_setup *setup)
{
    char line[LONGEST_NUMBER] = {0};
    alarm(PATIENCE_SECONDS);
    fcntl(STDIN_FILENO, F_SETFL, 0);
    for (size_t i = 0; i + 1 < sizeof line && read(STDIN_FILENO, line + i, 1) == 1; i++) {
        if (line[i] == '\n') {
            size_t number = strtoul(line, NULL, 10);
            alarm(0);
            return number < setup->servers.count ? &setup->servers.items[number] : NULL;
        }
    }
    return NULL;
}

static bool has_own_gateway(const struct agent_server *server)
{
    return !server->is_projects && server->words.count > 2 &&
           text_equal(path_name(server->words.items[0]), "qodersbx") &&
           text_equal(server->words.items[1], "mcp");
}

/* Such an entry reads its settings anew at each start, which the agent decides on. */
static bool check_own_gateway(struct arena *arena, const struct settings *settings,
                              const struct agent_server *server, struct error *error)
{
    for (const char *const *word = server->words.items; has_own_gateway(server) && *word; word++) {
        const char *file =
            text_equal(*word, "--settings") ? word[1] : text_after(*word, "--settings=");
        if (!file || file[strspn(file, " \t\r\n")] == '{')
            continue;
        const char *in_home = text_after(file, "~/");
        const char *path = path_clean(
            arena, path_join(arena, in_home ? settings->home : settings->folder, in_home ?: file));
        if (path_within_any(path, &settings->writable) ||
            path_within_any(path_resolve(arena, path), &settings->writable))
            return error_set(
                error,
                "the agent could change %s, and so widen the sandbox of its MCP server "
                "%s; move that file where it cannot write",
                path, server->name);
    }
    return true;
}

static int serve_connection(struct arena *arena, const struct settings *agent, const char *session)
{
    const struct agent_server *chosen = read_choice(agent->agent);
    struct mcp_server server = {0};
    struct settings *settings = &server.invocation.settings;
    struct error error;
    if (!chosen || !load_widen(arena, agent, &(struct layer_list){0}, settings, &error))
        return STATUS_FAILED;
    settings->agent = NULL;
    settings->audit.session = session;
    settings->network.published.count = settings->pass_fds.count = 0;
    settings->events.path = NULL;
    if (has_own_gateway(chosen))
        return cmd_mcp_run_for(arena, (char **)chosen->words.items + 2, settings);
    const char *path =
        chosen->url ? NULL : host_program_find(arena, settings, *chosen->words.items);
    if (host_program_is_used(arena, settings, path)) {
        settings->needs_host_programs = !settings->image.value;
        if (path && !chosen->is_projects)
            host_program_show(arena, settings, path);
    }
    server.invocation.script = chosen->script;
    server.url = chosen->url;
    server.headers = chosen->headers;
    server.label = chosen->name;
    return gateway_run(arena, &server);
}

static void keep_gate(struct arena *arena, const struct settings *settings)
{
    size_t count = 0;
    for (;;) {
        char session[256] = {0};
        int fds[PACKET_DESCRIPTORS];
        if (packet_receive(GATE_FD, session, sizeof session - 1, fds, 0) <= 0)
            break;
        while (waitpid(-1, NULL, WNOHANG) > 0)
            count--;
        pid_t child = fds[0] >= 0 && count < MOST_GATEWAYS ? fork() : -1;
        if (!child)
            _exit(process_keep_descriptors((int[]){fds[0], fds[0], -1}, 3)
                      ? serve_connection(arena, settings, session)
                      : STATUS_FAILED);
        count += child > 0;
        fd_close(&fds[0]);
    }
    while (wait(NULL) > 0)
        continue;
}

bool agent_gate_start(struct arena *arena, const struct settings *settings, struct error *error)
{
    int ends[2];
    if (!bounds_admit_tier(arena, settings, error))
        return false;
    if (!settings->agent || !settings->agent->servers.count)
        return true;
    EACH (server, &settings->agent->servers)
        if (!check_own_gateway(arena, settings, server, error))
            return false;
    signal(SIGCHLD, SIG_DFL);
    pid_t child = packet_make_pair(ends) ? fork() : -1;
    if (child < 0)
        return error_errno(error, "cannot start the gateway for MCP servers");
    if (!child) {
        if (setsid() > 0 && process_keep_descriptors((int[]){-1, -1, -1, ends[1]}, GATE_FD + 1))
            keep_gate(arena, settings);
        _exit(0);
    }
    close(ends[1]);
    settings->agent->gate = ends[0];
    return true;
}
