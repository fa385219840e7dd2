#include "front/cli/hook_answer.h"

#include "base/file.h"
#include "base/path.h"
#include "front/agents/conversation.h"
#include "front/agents/kept_folder.h"
#include "front/agents/rewrite.h"
#include "front/cli/cmd_plan.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/session_start.h"
#include "front/cli/subcommand.h"
#include "policy/settings/workspace.h"
#include "run/audit/audit.h"
#include "run/audit/session_changes.h"
#include "run/hook/tool_call.h"
#include "workspace/session.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { MAX_REQUEST_BYTES = 64 << 20, MAX_OUTPUT_BYTES = 1 << 30 };

/* Never the request's cwd where there is anything better: the model chooses that. */
static const char *find_project(const struct hook_protocol *protocol, const struct json *request)
{
    if (!protocol->project_variable)
        return NULL;
    const char *named = text_from_environment(protocol->project_variable);
    return named ? named : json_get_text(request, "cwd");
}

/* As --workspace takes it, or NULL to search for it from the current folder. */
static const char *choose_workspace(struct arena *arena, const struct hook_protocol *protocol,
                                    const char *fixed)
{
    const char *variable = protocol->project_variable;
    if (!variable || !text_from_environment(variable))
        return fixed;
    const char *project = path_real(arena, ".");
    if (!fixed || !project)
        return fixed ? fixed : ".";
    /* Qoder CLI makes worktrees there, where a sandbox of the whole project cannot write. */
    const char *worktrees = arena_format(arena, "%s/%s/worktrees", fixed, workspace_project_name());
    return path_within(project, worktrees) ? "." : fixed;
}

static bool read_settings(struct arena *arena, const struct hook_protocol *protocol,
                          const struct json *request, struct invocation *invocation,
                          struct error *error)
{
    const char *project = find_project(protocol, request);
    if (project && chdir(project) < 0)
        return error_errno(error, "cannot enter the agent's project %s", project);
    const char *id = json_get_text(request, "session_id");
    const char *fixed = id ? conversation_workspace(arena, protocol, id) : NULL;
    const char *named = choose_workspace(arena, protocol, fixed);
    const char *arguments[] = {"--enforce", "--quiet", named ? "--workspace" : NULL, named, NULL};
    if (!options_read_as(arena, (char **)arguments, NULL, OPTIONS_ANY_FOLDER, invocation, error))
        return false;
    const char *workspace = invocation->settings.workspace.identity;
    if (!workspace_check(&invocation->settings, error))
        return error_set(error,
                         "%s is too much to make writable, since your home folder is there; start "
                         "the agent in a project's folder",
                         workspace);
    return fixed || !id || conversation_begin(arena, protocol, id, workspace, error);
}

/* The model is told the policy at a session's start, and its changes are logged after each turn. */
static bool mark_session(struct arena *arena, const struct hook_protocol *protocol,
                         const struct json *request, bool is_start, struct error *error)
{
    struct invocation invocation;
    struct settings *settings = &invocation.settings;
    struct plan plan;
    if (!read_settings(arena, protocol, request, &invocation, error))
        return false;
    const char *id = session_id_of(arena, json_get_text(request, "session_id") ?: "unnamed");
    settings->audit.session = id;
    settings->audit.agent = protocol->name;
    audit_configure(&settings->audit);
    if (!cmd_plan_build(arena, settings, &plan, error))
        return false;
    if (!is_start)
        session_changes_log(&plan, id);
    else if (!session_start(arena, &plan, error))
        event_warning("no checkpoint was taken: %s", error->text);
    if (is_start && !text_equal(json_get_text(request, "source"), "compact"))
        kept_folder_forget(arena, settings, id);
    AUTO_BUFFER struct buffer reply = {0};
    tool_call_answer(HOOK_START_EVENT, is_start ? plan_prompt(arena, &plan) : "", false, &reply);
    return file_write_all(STDOUT_FILENO, reply.bytes, reply.length) ||
           error_errno(error, "cannot keep the answer");
}

static bool answer(struct arena *arena, const struct hook_protocol *protocol, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!file_read_fd(STDIN_FILENO, MAX_REQUEST_BYTES, &text))
        return error_errno(error, "cannot read the agent's request");
    struct json *request = json_parse(arena, buffer_text(&text), text.length, error);
    if (!request)
        return error_wrap(error, "the agent's request");
    const char *event = json_get_text(request, "hook_event_name");
    if (text_equal(event, HOOK_START_EVENT) || text_equal(event, protocol->end_event))
        return mark_session(arena, protocol, request, text_equal(event, HOOK_START_EVENT), error);
    const char *command;
    struct invocation invocation;
    if (!rewrite_read(protocol, request, &command, error) ||
        (command && !read_settings(arena, protocol, request, &invocation, error)))
        return false;
    const struct json *reply =
        command ? rewrite_answer(arena, protocol, &invocation.settings, request, command, error)
                : json_new(arena, JSON_OBJECT);
    if (reply)
        subcommand_print_json(reply, JSON_ONE_LINE);
    return reply && (fflush(stdout) == 0 || error_errno(error, "cannot keep the answer"));
}

static void block(int number)
{
    const char *line = number == SIGALRM
                           ? "qodersbx: the hook took too long, so the command was not run; a "
                             "file system may be stuck\n"
                           : "qodersbx: the hook was ended by a signal\n";
    (void)!write(STDERR_FILENO, line, strlen(line));
    _exit(STATUS_BLOCK);
}

static bool pass_on(int from, int to)
{
    AUTO_BUFFER struct buffer text = {0};
    return lseek(from, 0, SEEK_SET) == 0 && file_read_fd(from, MAX_OUTPUT_BYTES, &text) &&
           file_write_all(to, buffer_text(&text), text.length);
}

/* The work is a child's, and however that ends, out of memory, killed or never, the status is ours
 * to give. The child has streams of its own, since an agent waits for ours to close. */
static bool supervise(struct arena *arena, const struct hook_protocol *protocol, int *status,
                      struct error *error)
{
    AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
    AUTO_CLOSE int errors = memfd_create("errors", MFD_CLOEXEC);
    pid_t child = output < 0 || errors < 0 ? -1 : fork();
    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
            dup2(errors, STDERR_FILENO) < 0)
            raise(SIGKILL);
        _exit(answer(arena, protocol, error) ? 0 : say_error(error));
    }
    if (child < 0 || waitpid(child, status, 0) < 0)
        return error_errno(error, "the hook cannot start a process");
    pass_on(errors, STDERR_FILENO);
    if (WIFSIGNALED(*status))
        block(WTERMSIG(*status));
    return *status || pass_on(output, STDOUT_FILENO) ||
           error_errno(error, "cannot write to standard output");
}

int hook_answer(struct arena *arena, const struct hook_protocol *protocol)
{
    static const int fatal[] = {SIGHUP,  SIGINT, SIGQUIT, SIGTERM, SIGALRM,
                                SIGSEGV, SIGBUS, SIGABRT, SIGILL,  SIGFPE};
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        signal(fatal[i], block);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    alarm(HOOK_DEADLINE_S);
    int status = 0;
    struct error error = {.text = "the agent itself runs this; set that up with --install"};
    if (isatty(STDIN_FILENO) || !supervise(arena, protocol, &status, &error))
        status = say_error(&error);
    return status ? STATUS_BLOCK : 0;
}
