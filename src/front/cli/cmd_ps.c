#include "formats/json.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "run/warm/warm_list.h"

#include <stdio.h>

static void print_json(struct arena *arena, const struct warm_list *roster)
{
    struct json *list = json_new(arena, JSON_ARRAY);
    EACH (entry, roster) {
        struct json *item = json_put_object(arena, list, NULL);
        json_put_text(arena, item, entry->agent ? "session" : "name", entry->name);
        if (entry->agent)
            json_put_text(arena, item, "agent", entry->agent);
        json_put_text(arena, item, "backend", entry->backend);
        json_put_text(arena, item, "workspace", entry->workspace);
        json_put_integer(arena, item, "pid", entry->pid);
        json_put_text(arena, item, "started", entry->started);
    }
    subcommand_print_json(list, JSON_ONE_LINE);
}

static void print_table(struct arena *arena, const struct warm_list *roster)
{
    if (!roster->count) {
        puts("No warm sandbox is running.");
        return;
    }
    printf("%-22s %-8s %-8s %-21s %s\n", "NAME", "BACKEND", "PID", "STARTED", "WORKSPACE");
    EACH (entry, roster)
        printf("%-22s %-8s %-8d %-21s %s\n", entry->name, entry->backend, entry->pid,
               entry->started, line_printable(arena, entry->workspace));
}

static void print_agents(struct arena *arena, const struct warm_list *roster)
{
    if (!roster->count) {
        puts("No agent is running.");
        return;
    }
    printf("%-13s %-9s %-8s %-8s %-21s %s\n", "SESSION", "AGENT", "BACKEND", "PID", "STARTED",
           "WORKSPACE");
    EACH (entry, roster)
        printf("%-13s %-9s %-8s %-8d %-21s %s\n", entry->name,
               line_printable(arena, entry->agent ?: "-"), entry->backend, entry->pid,
               entry->started, line_printable(arena, entry->workspace));
}

static int run(struct arena *arena, char **arguments)
{
    bool as_json = false;
    bool agents = false;
    const struct own_option own[] = {
        {.name = "--json", .present = &as_json}, {.name = "--agents", .present = &agents}, {0}};
    struct invocation invocation;
    struct warm_list roster;
    struct error error;
    if (!options_read_as(arena, arguments, own, OPTIONS_ANY_FOLDER | OPTIONS_FOLDERS_ONLY,
                         &invocation, &error) ||
        (invocation.words.count && !error_set(&error, "ps takes no operand")) ||
        !warm_list_read(arena, agents ? LISTED_AGENTS : LISTED_SANDBOXES, &roster, &error))
        return say_error(&error);
    (as_json ? print_json : agents ? print_agents : print_table)(arena, &roster);
    return 0;
}

const struct subcommand cmd_ps = {
    .name = "ps",
    .usage = "[--agents] [--json]",
    .summary = "List the warm sandboxes, or the running agents",
    .details = "  --agents  Those that `qodersbx agent` started\n"
               "  --json    As JSON\n",
    .run = run,
};
