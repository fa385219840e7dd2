#include "agent/registry.h"
#include "agent/rewrite.h"
#include "agent/self.h"
#include "cli/options.h"
#include "cli/subcommand.h"
#include "settings/workspace.h"
#include "util/file.h"
#include "util/path.h"
#include "util/say.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

enum { STATUS_BLOCK = 2, MAX_REQUEST_BYTES = 64 << 20 };

/* The project's variable stays put when the agent changes folder. Without one, the request's cwd
 * is where the agent was started. */
static bool read_settings(struct arena *arena, const struct protocol *protocol,
                          const struct json *request, struct invocation *invocation,
                          struct error *error)
{
    const char *variable = protocol->project_variable;
    const char *project = variable ? text_from_environment(variable) : NULL;
    const char *folder = project ? project : json_text(json_get(request, "cwd"));
    if (folder && chdir(folder) < 0)
        return error_errno(error, "cannot enter the agent's project %s", folder);
    const char *arguments[] = {"--enforce", "--quiet", project ? "--workspace=." : NULL, NULL};
    if (!options_read_as(arena, (char **)arguments, NULL, OPTIONS_ANY_FOLDER, invocation, error))
        return false;
    struct error ignored;
    return workspace_check(&invocation->settings, &ignored) ||
           error_set(error,
                     "%s is too much to make writable, since your home folder is there; start "
                     "the agent in a project's folder",
                     invocation->settings.workspace);
}

static bool answer(struct arena *arena, const struct protocol *protocol, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    if (isatty(STDIN_FILENO))
        return error_set(error, "the agent itself runs this; set that up with --install");
    if (!file_read_fd(STDIN_FILENO, MAX_REQUEST_BYTES, &text))
        return error_errno(error, "cannot read the agent's request");
    struct json *request = json_parse(arena, buffer_text(&text), text.length, error);
    if (!request)
        return error_wrap(error, "the agent's request");
    const char *command;
    struct invocation invocation;
    if (!rewrite_read(protocol, request, &command, error) ||
        (command && !read_settings(arena, protocol, request, &invocation, error)))
        return false;
    const struct json *reply =
        command ? rewrite_answer(arena, protocol, &invocation.settings, request, command, error)
                : json_new(arena, JSON_OBJECT);
    if (reply)
        json_print(reply, JSON_ONE_LINE);
    return reply;
}

/* The hook serves every project, so a program in any repository counts as writable. */
static const char *lasting_program(struct arena *arena, struct error *error)
{
    const char *program = self_path(arena, error);
    char *no_arguments[] = {NULL};
    struct invocation invocation;
    if (!program ||
        !options_read_as(arena, no_arguments, NULL, OPTIONS_ANY_FOLDER, &invocation, error))
        return NULL;
    const char *home = invocation.settings.home;
    struct strings writable = {0};
    EACH (path, &invocation.settings.writable)
        if (!path_within(home, *path))
            strings_add(arena, &writable, *path);
    for (const char *at = program; !path_within(home, at); at = path_parent(arena, at))
        if (access(path_join(arena, at, ".git"), F_OK) == 0)
            strings_add(arena, &writable, at);
    const char *safe = self_safe_path(arena, &writable, error);
    if (safe && !text_equal(safe, program))
        say_notice("a sandbox could write %s, so the hook runs a copy; repeat --install after an "
                   "upgrade",
                   program);
    return safe;
}

static bool edit_settings(struct arena *arena, const struct protocol *protocol, bool install,
                          struct error *error)
{
    static const char *const outcomes[2][2] = {
        {"There is no hook in", "Removed the hook from"},
        {"The hook is already in", "Added the hook to"},
    };
    const char *path = protocol_settings_file(arena, protocol);
    const char *program = install ? lasting_program(arena, error) : NULL;
    bool changed;
    if ((install && !program) || !registry_set(arena, protocol, path, program, &changed, error))
        return false;
    printf("%s %s\n", outcomes[install][changed], say_printable(arena, path));
    if (install)
        say_warning("the hook confines shell commands only; the agent's own file, web and MCP "
                    "tools stay on the host. Its permission rules now see the rewritten command, "
                    "so repeat what it must never run in qodersbx.commands.deny");
    if (install && protocol->advice)
        say_warning("%s", protocol->advice);
    return true;
}

static bool work(struct arena *arena, char **arguments, struct error *error)
{
    const char *action = NULL;
    struct strings names = {0};
    for (; *arguments; arguments++) {
        if (**arguments != '-')
            strings_add(arena, &names, *arguments);
        else if (!action &&
                 (text_equal(*arguments, "--install") || text_equal(*arguments, "--uninstall")))
            action = *arguments;
        else
            return error_set(error, "%s: hook takes only one of --install and --uninstall",
                             *arguments);
    }
    const struct protocol *protocol =
        protocol_find(arena, names.count == 1 ? names.items[0] : NULL, error);
    if (!protocol)
        return false;
    bool done = action ? edit_settings(arena, protocol, text_equal(action, "--install"), error)
                       : answer(arena, protocol, error);
    return done && (fflush(stdout) == 0 || error_errno(error, "cannot write to standard output"));
}

static void block(UNUSED int number)
{
    static const char line[] = "qodersbx: the hook was ended by a signal\n";
    (void)!write(STDERR_FILENO, line, sizeof line - 1);
    _exit(STATUS_BLOCK);
}

/* An agent runs the command unconfined after any other status. So the work is a child's, and
 * however that ends, out of memory or killed, the status is ours to give. */
static int run(struct arena *arena, char **arguments)
{
    static const int fatal[] = {SIGHUP,  SIGINT, SIGQUIT, SIGTERM, SIGALRM,
                                SIGSEGV, SIGBUS, SIGABRT, SIGILL,  SIGFPE};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        signal(fatal[i], block);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    struct error error;
    if (child == 0)
        _exit(work(arena, arguments, &error) ? 0 : say_error(&error));
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        say_warning("the hook cannot start a process: %s", strerror(errno));
        return STATUS_BLOCK;
    }
    if (WIFSIGNALED(status))
        block(WTERMSIG(status));
    return status ? STATUS_BLOCK : 0;
}

const struct subcommand cmd_hook = {
    .name = "hook",
    .usage = "AGENT [--install|--uninstall]",
    .summary = "Send an agent's shell commands to the sandbox, as its hook",
    .details = "  AGENT        claude, qoder, codex or gemini\n"
               "  --install    Add the hook to the agent's user settings\n"
               "  --uninstall  Take it out again\n",
    .run = run,
};
