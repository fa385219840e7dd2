#include "front/agents/kept_folder.h"
#include "front/cli/launch.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "workspace/session.h"

static int run(struct arena *arena, char **arguments)
{
    struct invocation invocation;
    struct error error;
    const char *session = NULL;
    const char *agent = NULL;
    bool keeps_folder = false;
    const struct own_option own[] = {{.name = "--keep-folder", .present = &keeps_folder},
                                     {.name = "--here", .present = &invocation.here},
                                     {.name = "--session", .value = &session},
                                     {.name = "--agent", .value = &agent},
                                     {0}};
    launch_keep_notices();
    if (!options_read_as(arena, options_copy(arena, arguments), own, OPTIONS_RUNS_TOOLS,
                         &invocation, &error))
        return say_error(&error);
    if ((agent || keeps_folder) && !session) {
        error_set(&error, "%s is for a session; add --session ID",
                  agent ? "--agent" : "--keep-folder");
        return say_error(&error);
    }
    invocation.settings.audit.session = session ? session_id_of(arena, session) : NULL;
    invocation.settings.audit.agent = agent;
    if (keeps_folder)
        invocation.epilogue =
            kept_folder_enter(arena, &invocation.settings, invocation.script ?: "");
    return launch_command(arena, &invocation, LAUNCH_WARM, NULL);
}

const struct subcommand cmd_exec = {
    .name = "exec",
    .usage = "[OPTION...] [--here] [--session ID [--agent NAME]\n"
             "                     [--keep-folder]] [[--] COMMAND...]",
    .summary = "The same as run, in the workspace's warm sandbox",
    .details = "  --here         Refuse to run if the sandbox does not show the current folder\n"
               "  --session ID   The session that it belongs to; by default the sandbox's\n"
               "  --agent NAME   That session's agent, for the log\n"
               "  --keep-folder  Start where that session's last -c script ended\n",
    .run = run,
};
