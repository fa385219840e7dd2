#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "run/warm/warm_list.h"

#include <stdio.h>

static int run(struct arena *arena, char **arguments)
{
    bool all = false;
    bool agents = false;
    const struct own_option own[] = {
        {.name = "--all", .present = &all}, {.name = "--agents", .present = &agents}, {0}};
    struct invocation invocation;
    struct error error;
    size_t count = 0;
    if (!options_read_as(arena, arguments, own,
                         OPTIONS_ANY_FOLDER | OPTIONS_FOLDERS_ONLY | OPTIONS_MAY_BE_GONE,
                         &invocation, &error) ||
        (invocation.words.count &&
         !error_set(&error, "stop takes no operand; name a project with --workspace DIR")) ||
        (invocation.dry_run &&
         !error_set(&error, "stop has no --dry-run; qodersbx ps lists what runs")) ||
        !warm_list_stop(arena, agents ? LISTED_AGENTS : LISTED_SANDBOXES,
                        all ? NULL : invocation.settings.workspace.identity, &count, &error))
        return say_error(&error);
    if (!say_is_quiet())
        printf("Stopped %zu %s%s.\n", count, agents ? "agent" : "warm sandbox",
               count == 1 ? ""
               : agents   ? "s"
                          : "es");
    return 0;
}

const struct subcommand cmd_stop = {
    .name = "stop",
    .usage = "[--agents] [--all] [--workspace DIR]",
    .summary = "End the workspace's warm sandboxes, or its agents",
    .details = "  --agents         Those that `qodersbx agent` started\n"
               "  --all            Those of every workspace\n"
               "  --workspace DIR  The project's folder\n",
    .run = run,
};
