#include "base/path.h"
#include "front/agents/hook_config.h"
#include "front/agents/hook_status.h"
#include "front/agents/self.h"
#include "front/cli/hook_answer.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"

#include <stdio.h>

enum { STATUS_NOT_IN_FORCE = 1 };

/* The hook serves every project, so a program in any repository counts as writable. */
static const char *lasting_program(struct arena *arena, const struct settings *settings,
                                   struct error *error)
{
    const char *program = self_path(arena, error);
    if (!program)
        return NULL;
    const char *home = settings->home;
    struct strings writable = {0};
    EACH (path, &settings->writable)
        if (!path_within(home, *path))
            strings_add(arena, &writable, *path);
    for (const char *at = program; !path_within(home, at); at = path_parent(arena, at))
        if (access(path_join(arena, at, ".git"), F_OK) == 0)
            strings_add(arena, &writable, at);
    const char *safe = self_safe_path(arena, &writable, error);
    if (safe && !text_equal(safe, program))
        event_notice("a sandbox could write %s, so the hook runs a copy; repeat --install after an "
                     "upgrade",
                     program);
    return safe;
}

static bool edit_settings(struct arena *arena, const struct hook_protocol *protocol,
                          const char *program, struct error *error)
{
    const char *outcomes[] = {[HOOK_CONFIG_UNCHANGED] =
                                  program ? "The hook is already in" : "There is no hook in",
                              [HOOK_CONFIG_ADDED] = "Added the hook to",
                              [HOOK_CONFIG_UPDATED] = "Updated the hook in",
                              [HOOK_CONFIG_REMOVED] = "Removed the hook from"};
    const char *path = hook_protocol_settings_file(arena, protocol);
    enum hook_config_change change;
    if (!hook_config_set(arena, protocol, path, program, &change, error))
        return false;
    printf("%s %s\n", outcomes[change], line_printable(arena, path));
    return fflush(stdout) == 0 || error_errno(error, "cannot write to standard output");
}

static bool install(struct arena *arena, const struct hook_protocol *protocol,
                    const struct settings *settings, struct error *error)
{
    const char *variable = protocol->folder_variable;
    const char *moved = variable ? text_from_environment(variable) : NULL;
    if (moved && *moved == '~')
        return error_set(
            error, "%s starts with ~, which %s takes for a folder's name; write the path in full",
            variable, protocol->program);
    const char *program = lasting_program(arena, settings, error);
    if (!program || !edit_settings(arena, protocol, program, error))
        return false;
    event_warning("the hook confines shell commands only; the agent's own file, web and MCP "
                  "tools stay on the host, and commands do not see what those put in /tmp");
    event_warning("behind the hook, %s differs in this: %s", protocol->program,
                  protocol->differences);
    if (protocol->advice)
        event_warning("%s", protocol->advice);
    struct hook_status status = hook_status_find(arena, protocol, settings);
    EACH (reason, &status.reasons)
        event_warning("the hook is not in force here: %s", *reason);
    EACH (note, &status.notes)
        event_warning("%s", *note);
    return true;
}

static int show_status(struct arena *arena, const struct hook_protocol *protocol,
                       const struct settings *settings)
{
    struct hook_status status = hook_status_find(arena, protocol, settings);
    printf("The %s hook is %sin force in %s\n", protocol->name, status.reasons.count ? "not " : "",
           line_printable(arena, settings->folder));
    EACH (reason, &status.reasons)
        printf("  %s\n", line_printable(arena, *reason));
    EACH (note, &status.notes)
        printf("  note: %s\n", line_printable(arena, *note));
    return status.reasons.count ? STATUS_NOT_IN_FORCE : 0;
}

static int fail(const struct error *error)
{
    say_error(error);
    return STATUS_BLOCK;
}

static int act(struct arena *arena, const struct hook_protocol *protocol, const char *action)
{
    struct error error;
    if (text_equal(action, "--uninstall"))
        return edit_settings(arena, protocol, NULL, &error) ? 0 : fail(&error);
    char *no_arguments[] = {NULL};
    struct invocation invocation;
    if (!options_read_as(arena, no_arguments, NULL, OPTIONS_ANY_FOLDER, &invocation, &error))
        return fail(&error);
    if (text_equal(action, "--status"))
        return show_status(arena, protocol, &invocation.settings);
    return install(arena, protocol, &invocation.settings, &error) ? 0 : fail(&error);
}

static int run(struct arena *arena, char **arguments)
{
    const char *action = NULL;
    struct strings names = {0};
    struct error error;
    for (; *arguments; arguments++) {
        if (**arguments != '-') {
            strings_add(arena, &names, *arguments);
        } else if (!action &&
                   (text_equal(*arguments, "--install") || text_equal(*arguments, "--uninstall") ||
                    text_equal(*arguments, "--status"))) {
            action = *arguments;
        } else {
            error_set(&error, "%s: hook takes only one of --install, --uninstall and --status",
                      *arguments);
            return fail(&error);
        }
    }
    const struct hook_protocol *protocol =
        hook_protocol_find(arena, names.count == 1 ? names.items[0] : NULL, &error);
    if (!protocol)
        return fail(&error);
    return action ? act(arena, protocol, action) : hook_answer(arena, protocol);
}

const struct subcommand cmd_hook = {
    .name = "hook",
    .usage = "AGENT [--install|--uninstall|--status]",
    .summary = "Send an agent's shell commands to the sandbox, as its hook",
    .details = "  AGENT        claude, qoder, codex or gemini\n"
               "  --install    Add the hook to the agent's user settings, or update it\n"
               "  --uninstall  Take it out again\n"
               "  --status     Exit with 0 if it is in force here, else with 1 and the reason\n",
    .run = run,
};
