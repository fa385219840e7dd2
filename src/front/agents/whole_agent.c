#include "front/agents/whole_agent.h"

#include "base/file.h"
#include "base/path.h"
#include "front/agents/hook_check.h"
#include "front/agents/required_hook.h"
#include "policy/gate/rule_match.h"
#include "policy/settings/agent_filter.h"
#include "run/run.h"
#include "runtimes/runtime.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* Where the user's words have the option, alone or before "="; 0 if nowhere. */
static size_t find_option(const struct strings *words, const char *option)
{
    for (size_t i = 1; option && i < words->count && !text_equal(words->items[i], "--"); i++) {
        const char *rest = text_after(words->items[i], option);
        if (rest && (!*rest || *rest == '='))
            return i;
    }
    return 0;
}

/* The agent's folder in the project is read-only, but for the worktrees in it. */
static bool make_room_for_worktree(const struct whole_agent *agent, struct error *error)
{
    const struct json *worktrees = json_get(agent->preset->header, "worktrees");
    const char *option = NULL;
    JSON_EACH (each, json_get(worktrees, "options"))
        option = find_option(agent->words, json_text(each)) ? each->text : option;
    if (!option)
        return true;
    if (agent->settings->task.name)
        return error_set(error, "a task is a copy already; leave out %s", option);
    if (agent->settings->vcs != VCS_WRITABLE)
        return error_set(error, "%s %s writes to the repository; put --vcs writable before %s",
                         agent->name, option, agent->words->items[0]);
    const char *folder = path_join(agent->arena, agent->settings->workspace.files,
                                   json_get_text(worktrees, "in") ?: ".");
    AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, folder, O_PATH);
    return fd < 0 || mkdirat(fd, "worktrees", 0777) == 0 || errno == EEXIST ||
           error_errno(error, "cannot create %s/worktrees", folder);
}

static void merge_into(struct arena *arena, struct json *theirs, const struct json *ours)
{
    JSON_EACH (member, ours) {
        struct json *same = member->key ? json_get(theirs, member->key) : NULL;
        if (same && same->type == member->type && member->first)
            merge_into(arena, same, member);
        else
            json_put(theirs, member->key, json_copy(arena, member));
    }
}

/* An agent heeds only the last of two options with settings, so the user's get ours too. */
static bool join_settings(const struct whole_agent *agent, struct error *error)
{
    struct arena *arena = agent->arena;
    const struct strings *own = &agent->preset->arguments;
    struct strings *words = agent->words;
    size_t at = own->count > 1 && *own->items[1] == '{' ? find_option(words, own->items[0]) : 0;
    const char *equals = at ? strchr(words->items[at], '=') : NULL;
    const char *given = equals ? equals + 1 : at ? words->items[at + 1] : NULL;
    if (!given)
        return true;
    if (given[strspn(given, " \t\n")] != '{')
        given = agent_filter_file(arena, agent->preset, given, agent->settings->agent, error);
    struct json *theirs = given ? json_parse(arena, given, strlen(given), error) : NULL;
    if (!theirs)
        return error_wrap(error, "%s %s", agent->name, own->items[0]);
    merge_into(arena, theirs, json_parse(arena, own->items[1], strlen(own->items[1]), error));
    words->items[at + !equals] = arena_format(arena, "%s%s%s", equals ? own->items[0] : "",
                                              equals ? "=" : "", preset_text(arena, theirs));
    return true;
}

static bool add_hook(const struct whole_agent *agent, struct error *error)
{
    struct arena *arena = agent->arena;
    struct settings *settings = agent->settings;
    struct agent_setup *setup = settings->agent;
    const char *silencer = agent_setup_find_silencer(arena, settings, agent->preset, agent->words);
    bool has_hook = setup && setup->shell_tools.count;
    if (setup && (has_hook || setup->servers.count) &&
        !(setup->hook_program = runtime_init_path(arena, error)))
        return false;
    /* A preset of the user's own could name any hook, or none. */
    if ((silencer || agent->preset->file) &&
        !required_hook_check(arena, settings, agent->preset, agent->name, agent->is_hosts, error))
        return silencer && has_hook &&
               error_hint(error, "the hook of qodersbx itself is off, since %s", silencer);
    const struct command_settings *commands = &settings->commands;
    bool has_rules = commands->deny.count || commands->has_allow_list ||
                     commands->dangerous != DANGEROUS_CONTAIN || rule_match_has_rules(settings);
    if (silencer)
        event_say(
            has_rules ? EVENT_WARNING : EVENT_NOTICE,
            "the commands of %s are confined, but not judged or logged one by one, since %s%s",
            agent->name, silencer,
            has_rules ? "; your rules for commands do not hold for them" : "");
    return true;
}

static void name_what_is_missing(const struct whole_agent *agent, const struct agent_setup *setup)
{
    struct arena *arena = agent->arena;
    EACH (notice, &setup->notices)
        event_notice("%s", *notice);
    if (setup->ungated.count)
        event_notice("these MCP servers run with %s, and not behind the gateway: %s; see "
                     "qodersbx-mcp(7)",
                     agent->name, strings_join(arena, &setup->ungated, ", "));
    struct run_request request = {.settings = agent->settings, .ignores_image = true};
    struct plan plan;
    struct error ignored; /* the run says it */
    if (!setup->programs.count || !agent->is_hosts || !run_plan(arena, &request, &plan, &ignored))
        return;
    EACH (path, &setup->programs)
        if (access(*path, F_OK) == 0 && !plan_why_path(arena, &plan, *path).allowed)
            event_notice("the settings of %s run %s, which is not visible inside; add --read-path "
                         "%s",
                         agent->name, *path, text_quote(arena, path_parent(arena, *path)));
}

bool whole_agent_prepare(const struct whole_agent *agent, struct error *error)
{
    struct arena *arena = agent->arena;
    struct agent_setup *setup = agent->settings->agent;
    if (!add_hook(agent, error))
        return false;
    if (!setup)
        return true;
    if (!make_room_for_worktree(agent, error) || !join_settings(agent, error))
        return false;
    const struct hook_protocol *protocol = hook_protocol_find(arena, agent->preset->name, error);
    if (protocol && protocol->carry_trust) {
        struct hook_check check = hook_check_start(arena, protocol, agent->settings, error);
        protocol->carry_trust(&check, agent->settings);
    }
    strings_add_all(arena, &agent->preset->arguments, &setup->arguments);
    name_what_is_missing(agent, setup);
    return true;
}
