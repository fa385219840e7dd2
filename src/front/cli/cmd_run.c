#include "front/cli/launch.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"

static int run(struct arena *arena, char **arguments)
{
    struct invocation invocation;
    struct error error;
    launch_keep_notices();
    if (!options_read(arena, arguments, NULL, &invocation, &error))
        return say_error(&error);
    return launch_command(arena, &invocation, LAUNCH_FRESH, NULL);
}

const struct subcommand cmd_run = {
    .name = "run",
    .usage = "[OPTION...] [[--] COMMAND...]",
    .summary = "Run a command, or a shell, in a fresh sandbox",
    .run = run,
};
