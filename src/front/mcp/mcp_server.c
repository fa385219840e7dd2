#include "front/mcp/mcp_server.h"

#include "base/file.h"
#include "base/process.h"
#include "formats/redact.h"
#include "front/agents/host_program.h"
#include "front/cli/launch.h"
#include "front/cli/say.h"
#include "front/mcp/http_bridge.h"
#include "network/domain_rules.h"
#include "policy/gate/describe.h"
#include "policy/managed/bounds.h"
#include "policy/mcp/definitions.h"
#include "run/audit/audit.h"
#include "run/run.h"
#include "workspace/session.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

enum { LAST_BYTES = 1500, GRACE_MS = 2000, PATIENCE_MS = 10000, LONGEST_LABEL = 200 };

static bool admit_url(struct arena *arena, const struct mcp_server *server, struct error *error)
{
    const struct settings *settings = &server->invocation.settings;
    struct domain_rules rules;
    struct domain host;
    if (!http_bridge_find_host(server->url, &host, error) ||
        !domain_rules_build(arena, &settings->network, &rules, error))
        return false;
    struct ruling ruling = domain_rules_check(&rules, &host);
    const char *breach = bounds_forbid(arena, settings, domain_rules_grant(arena, &host));
    if (ruling.kind == RULING_DENIED)
        return error_set(error, "refused: %s denies %s", ruling.rule->origin, host.name);
    return !breach || error_set(error, "refused: %s", breach);
}

static bool make_read_only(struct arena *arena, struct settings *settings, struct error *error)
{
    const char *reason = run_why_no_sandbox(arena, settings);
    if (reason)
        return error_set(error, "the tier read-only needs a sandbox of its own, and %s", reason);
    EACH (path, &settings->allow_paths)
        PUSH(arena, &settings->read_paths, *path);
    PUSH(arena, &settings->read_paths,
         (struct setting){settings->workspace.identity, "the tier read-only"});
    settings->allow_paths.count = 0;
    EACH (mount, &settings->extra_mounts)
        mount->writable = false;
    if (settings->vcs == VCS_WRITABLE)
        settings->vcs = VCS_READ_ONLY;
    settings->asked = NULL; /* no rule may give it more */
    return true;
}

static void use_host_program(struct arena *arena, struct invocation *invocation)
{
    struct settings *settings = &invocation->settings;
    const char *path = host_program_find(arena, settings, invocation->words.items[0]);
    if (path && host_program_is_used(arena, settings, path))
        host_program_show(arena, settings, path);
}

bool mcp_server_prepare(struct arena *arena, struct mcp_server *server, struct error *error)
{
    struct invocation *invocation = &server->invocation;
    struct settings *settings = &invocation->settings;
    const char *identity =
        server->url ?: invocation->script ?: strings_quote(arena, &invocation->words);
    if (!!server->url + (invocation->script || invocation->words.count) != 1)
        return error_set(error, "name one server: a command after --, or --url");
    if (invocation->escalate || (server->headers.count && !server->url))
        return error_set(error, invocation->escalate ? "a server always runs in a sandbox"
                                                     : "--header needs --url");
    const char *shown =
        server->url ? arena_copy_bytes(arena, identity, strcspn(identity, "?#")) : identity;
    server->label = arena_format(arena, "%.*s", LONGEST_LABEL,
                                 redact_text(arena, NULL, server->label ?: shown));
    server->definitions = definitions_path(arena, settings, identity);
    /* Nobody would see a line that says there is no sandbox. */
    settings->enabled = settings->enforced = true;
    settings->audit.server = server->label;
    settings->audit.session = settings->audit.session ?: session_new_id(arena);
    audit_configure(&settings->audit);
    if (!bounds_admit_tier(arena, settings, error))
        return false;
    if (server->url)
        return admit_url(arena, server, error);
    if (invocation->words.count)
        use_host_program(arena, invocation);
    return settings->mcp.tier != TIER_READ_ONLY || make_read_only(arena, settings, error);
}

static void on_errors(void *context, UNUSED unsigned events)
{
    struct mcp_server *server = context;
    struct buffer *kept = &server->last_words;
    char *room = buffer_reserve(kept, PIPE_BUF);
    ssize_t got = read(server->errors.fd, room, PIPE_BUF);
    if (got <= 0) {
        loop_watch(server->stream.loop, &server->errors, 0);
        fd_close(&server->errors.fd);
        return;
    }
    file_write_all(STDERR_FILENO, room, (size_t)got);
    buffer_commit(kept, (size_t)got);
    buffer_consume(kept, kept->length - SMALLER(kept->length, (size_t)LAST_BYTES));
}

static int serve(struct arena *arena, const struct mcp_server *server)
{
    struct error error;
    if (!server->url)
        return launch_command(arena, &server->invocation, LAUNCH_FRESH, "MCP server");
    return http_bridge_run(arena, server->url, &server->headers, &error) ? 0 : say_error(&error);
}

/* Descriptors that the user passes to the command stay. */
static bool take_streams(int pipes[3][2])
{
    for (int i = 0; i < 3; i++) {
        if (dup2(pipes[i][i != 0], i) < 0)
            return false;
        close(pipes[i][0]);
        close(pipes[i][1]);
    }
    return prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0) == 0;
}

bool mcp_server_start(struct arena *arena, struct mcp_server *server, struct loop *loop,
                      struct error *error)
{
    int pipes[3][2];
    for (size_t i = 0; i < COUNT_OF(pipes); i++)
        if (pipe2(pipes[i], O_CLOEXEC) < 0)
            return error_errno(error, "cannot start the server");
    server->process = fork();
    if (server->process < 0)
        return error_errno(error, "cannot start the server");
    if (!server->process)
        _exit(take_streams(pipes) ? serve(arena, server) : STATUS_FAILED);
    for (size_t i = 0; i < COUNT_OF(pipes); i++)
        close(pipes[i][i != 0]);
    mcp_stream_start(&server->stream, loop, pipes[1][0], pipes[0][1]);
    server->errors = (struct watch){.fd = pipes[2][0], .ready = on_errors, .context = server};
    loop_watch(loop, &server->errors, LOOP_READ);
    return true;
}

static void note_expiry(void *context)
{
    *(bool *)context = true;
}

static void await_end(struct mcp_server *server, unsigned patience_ms)
{
    bool is_late = false;
    struct timer timer = {.expired = note_expiry, .context = &is_late};
    loop_start_timer(server->stream.loop, &timer, patience_ms);
    while (server->errors.fd >= 0 && !is_late)
        loop_turn(server->stream.loop);
    loop_stop_timer(server->stream.loop, &timer);
}

int mcp_server_stop(struct mcp_server *server)
{
    mcp_stream_close_output(&server->stream);
    mcp_stream_finish(&server->stream);
    fd_close(&server->stream.input.fd);
    await_end(server, GRACE_MS);
    bool stays = server->errors.fd >= 0;
    if (stays)
        kill(server->process, SIGTERM);
    await_end(server, PATIENCE_MS);
    loop_watch(server->stream.loop, &server->errors, 0);
    int status = process_wait(server->process, GRACE_MS);
    return stays ? 0 : status < 0 ? STATUS_FAILED : status;
}

const char *mcp_server_describe_end(struct arena *arena, const struct mcp_server *server,
                                    int status)
{
    const char *words = describe_redact(arena, &server->invocation.settings,
                                        text_trim(arena, buffer_text(&server->last_words)));
    return arena_format(arena, "the server has ended, with the status %d%s%s", status,
                        *words ? ":\n" : "", words);
}
