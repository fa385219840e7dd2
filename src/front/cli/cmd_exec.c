#include "front/cli/launch.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"

/* A keeper blanks its command line, and the settings must not point into that. */
static char **copy_arguments(struct arena *arena, char **arguments)
{
    VECTOR(char *) copy = {0};
    for (char **each = arguments; *each; each++)
        PUSH(arena, &copy, arena_copy(arena, *each));
    return copy.items ? copy.items : arguments;
}

static int run(struct arena *arena, char **arguments)
{
    struct invocation invocation;
    struct error error;
    const struct own_option own[] = {{.name = "--here", .present = &invocation.here}, {0}};
    launch_keep_notices();
    if (!options_read_as(arena, copy_arguments(arena, arguments), own, OPTIONS_RUNS_TOOLS,
                         &invocation, &error))
        return say_error(&error);
    return launch_command(arena, &invocation, LAUNCH_WARM, NULL);
}

const struct subcommand cmd_exec = {
    .name = "exec",
    .usage = "[OPTION...] [--here] [[--] COMMAND...]",
    .summary = "The same as run, in the workspace's warm sandbox",
    .details = "  --here  Refuse to run if the sandbox does not show the current folder\n",
    .run = run,
};
