#include "base/event.h"
#include "front/cli/launch.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "front/service/server.h"
#include "front/service/users.h"
#include "policy/settings/workspace.h"
#include "run/audit/audit.h"

#include <stdio.h>

static int change_user(struct arena *arena, const char *added, const char *removed)
{
    struct error error;
    const char *token = added ? users_add(arena, added, &error) : NULL;
    if (added ? !token : !users_remove(arena, removed, &error))
        return say_error(&error);
    if (token)
        puts(token);
    return 0;
}

static bool describe(struct arena *arena, const struct settings *settings, char **arguments,
                     struct service *service, struct error *error)
{
    *service = (struct service){.audit = settings->audit};
    for (; *arguments; arguments++)
        if (!text_equal(*arguments, "--"))
            strings_add(arena, &service->options, *arguments);
    EACH (command, &settings->serve.commands)
        strings_add(arena, &service->commands, command->value);
    EACH (folder, &settings->serve.folders)
        strings_add(arena, &service->folders, folder->value);
    if (service->folders.count)
        return true;
    strings_add(arena, &service->folders, settings->workspace.identity);
    return settings->workspace_named || workspace_check(settings, error);
}

static int run(struct arena *arena, char **arguments)
{
    const char *added = NULL, *removed = NULL;
    const struct own_option own[] = {
        {.name = "--add-user", .value = &added}, {.name = "--remove-user", .value = &removed}, {0}};
    struct invocation invocation;
    struct service service;
    struct error error;
    if (!options_read_as(arena, arguments, own, OPTIONS_ANY_FOLDER | OPTIONS_FOLDERS_ONLY,
                         &invocation, &error))
        return say_error(&error);
    if (invocation.words.count || (added && removed)) {
        error_set(&error, "serve takes no operand, and one user at a time");
        return say_error(&error);
    }
    if (added || removed)
        return change_user(arena, added, removed);
    if (!options_read_as(arena, arguments, own, OPTIONS_ANY_FOLDER, &invocation, &error) ||
        !describe(arena, &invocation.settings, arguments, &service, &error))
        return say_error(&error);
    if (!users_exist(arena))
        event_warning("nobody can log in yet; `qodersbx serve --add-user NAME` prints a token");
    launch_prepare_process();
    audit_configure(&service.audit);
    server_run(arena, &service, invocation.settings.serve.listen, &error);
    return say_error(&error);
}

const struct subcommand cmd_serve = {
    .name = "serve",
    .usage = "[OPTION...] [--listen ADDRESS:PORT]\n"
             "                      | --add-user NAME | --remove-user NAME",
    .summary = "Take changes over HTTP, and review tasks in a browser",
    .details = "  --add-user NAME     Print a new token for that user, once\n"
               "  --remove-user NAME  End that user's token, and sessions\n",
    .run = run,
};
