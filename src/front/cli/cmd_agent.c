#include "base/path.h"
#include "base/process.h"
#include "front/agents/hook_protocol.h"
#include "front/agents/host_program.h"
#include "front/agents/required_hook.h"
#include "front/agents/shells.h"
#include "front/agents/whole_agent.h"
#include "front/cli/cmd_plan.h"
#include "front/cli/launch.h"
#include "front/cli/say.h"
#include "front/cli/session_start.h"
#include "front/cli/session_view.h"
#include "front/cli/subcommand.h"
#include "front/mcp/agent_gate.h"
#include "policy/managed/bounds.h"
#include "policy/settings/preset.h"
#include "run/audit/audit.h"
#include "run/audit/session_changes.h"
#include "run/run.h"
#include "run/sandbox/host.h"
#include "run/warm/warm_list.h"
#include "runtimes/runtime.h"
#include "workspace/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct agent {
    struct arena *arena;
    struct invocation invocation;
    struct preset preset; /* zeroed if there is none */
    const char *name;     /* of the program */
    const char *path;     /* on the host, or NULL */
};

static bool identify(struct agent *agent, struct error *error)
{
    struct arena *arena = agent->arena;
    const struct invocation *invocation = &agent->invocation;
    if (invocation->script || invocation->escalate)
        return error_set(error, "agent takes neither -c nor --escalate; the agent's own options "
                                "follow its name");
    if (!invocation->words.count) {
        struct strings names = preset_agents(arena);
        return error_set(error, "name an agent: %s, or any program",
                         strings_join(arena, &names, ", "));
    }
    const char *word = invocation->words.items[0];
    if (!preset_find_agent(arena, word, &agent->preset, error) && error->code != ENOENT)
        return false;
    agent->name = agent->preset.program && !strchr(word, '/') ? agent->preset.program : word;
    agent->invocation.settings.audit.agent = agent->preset.name ?: path_name(word);
    agent->path = host_program_find(arena, &invocation->settings, agent->name);
    return true;
}

static int refuse_missing(const struct agent *agent)
{
    const char *install = agent->preset.install;
    struct strings names = preset_agents(agent->arena);
    if (install)
        event_warning("%s is not installed, or not on PATH; install it with: %s", agent->name,
                      install);
    else
        event_warning("%s is not installed, or not on PATH; the agents with a preset are %s",
                      agent->name, strings_join(agent->arena, &names, ", "));
    return STATUS_NOT_FOUND;
}

static void set_command(struct agent *agent, const char *program, const struct strings *first)
{
    struct strings *given = &agent->invocation.words;
    struct strings words = {0};
    strings_add(agent->arena, &words, program);
    strings_add_all(agent->arena, &words, first);
    for (size_t i = 1; i < given->count; i++)
        strings_add(agent->arena, &words, given->items[i]);
    *given = words;
}

static int confine_whole(struct agent *agent)
{
    struct settings *settings = &agent->invocation.settings;
    bool is_hosts = host_program_is_used(agent->arena, settings, agent->path);
    /* One in the workspace is no danger here, where it runs confined. */
    if (!agent->path)
        agent->path = process_find(agent->arena, agent->name, &(struct strings){0});
    if (is_hosts && !agent->path)
        return refuse_missing(agent);
    struct error error;
    struct settings for_servers = *settings;
    settings->asked = NULL; /* a rule's "with" is for one command, and an agent runs many */
    if (is_hosts)
        host_program_show(agent->arena, settings, agent->path);
    struct whole_agent whole = {
        agent->arena, settings, &agent->preset, agent->name, &agent->invocation.words, is_hosts};
    if (!whole_agent_prepare(&whole, &error) ||
        !agent_gate_start(agent->arena, &for_servers, &error))
        return say_error(&error);
    if (!agent->preset.name && network_mode_is_off(settings->network.mode))
        event_notice(
            "%s has no preset, so it gets no network and no key; add --key or --allow-domain",
            agent->name);
    set_command(agent, is_hosts ? agent->path : agent->name, &(struct strings){0});
    agent->invocation.inserted = agent->preset.arguments;
    int status = launch_command(agent->arena, &agent->invocation, LAUNCH_FRESH, "agent");
    if (status == STATUS_NOT_FOUND && !is_hosts && agent->preset.install)
        event_warning("a container has only its own programs: install %s there (%s), or use this "
                      "machine's with --backend native",
                      agent->name, agent->preset.install);
    return status;
}

/* Also finds out now, and not at the first command, that no backend is there. The agent starts
 * where its commands can run. */
static bool prepare_workspace(struct arena *arena, const struct settings *settings,
                              struct plan *plan, struct error *error)
{
    if (!cmd_plan_build(arena, settings, plan, error))
        return false;
    if (!text_equal(plan->folder, settings->folder) &&
        (chdir(plan->folder) < 0 || setenv("PWD", plan->folder, 1) < 0))
        return error_errno(error, "cannot enter %s", plan->folder);
    return session_start(arena, plan, error);
}

static bool run_with_shells(struct agent *agent, struct outcome *outcome, struct error *error)
{
    struct arena *arena = agent->arena;
    struct settings *settings = &agent->invocation.settings;
    struct strings script = {0};
    const char *interpreter = shells_interpreter(arena, settings, agent->path);
    if (interpreter)
        strings_add(arena, &script, agent->path);
    set_command(agent, interpreter ? interpreter : agent->path, &script);
    settings->enforced = true;
    settings->audit.session = session_new_id(arena);
    struct plan plan;
    time_t started = time(NULL);
    if (!launch_share_events(arena, settings, error) ||
        !prepare_workspace(arena, settings, &plan, error))
        return false;
    const struct audit_settings *audit = &settings->audit;
    AUTO_CLOSE int listing = warm_list_enter_agent(arena, audit->session, audit->agent, NULL,
                                                   settings->workspace.identity);
    struct shells shells;
    bool ran = shells_make(arena, settings, &shells, error) &&
               host_run(arena, (int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                        &(struct spawn){.words = agent->invocation.words}, outcome, error);
    shells_remove(&shells);
    audit_configure(audit);
    session_changes_log(&plan, audit->session);
    session_view_tell(audit->session, NULL, started);
    return ran;
}

static int confine_tools(struct agent *agent)
{
    struct error error;
    if (!bounds_admit_host_agent(agent->arena, &agent->invocation.settings, &error))
        return say_error(&error);
    if (agent->invocation.settings.task.name) {
        event_warning(
            "under security.toolSandboxing, %s would edit the project itself, and not the "
            "task; confine it whole",
            agent->name);
        return STATUS_FAILED;
    }
    if (agent->preset.ignores_shell) {
        event_warning("%s takes its shell from neither SHELL nor PATH, so security.toolSandboxing "
                      "would confine nothing; confine it whole, with --settings "
                      "'{\"security\":{\"toolSandboxing\":false}}', or use its hook",
                      agent->name);
        return STATUS_FAILED;
    }
    if (!agent->path)
        return refuse_missing(agent);
    event_warning(
        "%s runs on the host, and only its shell commands are confined: not its own file, "
        "web and MCP tools, nor what it starts directly or through /bin/sh",
        agent->name);
    if (agent->invocation.dry_run) {
        printf("would start on the host: %s\n", line_printable(agent->arena, agent->path));
        agent->invocation.words = (struct strings){0};
        return launch_command(agent->arena, &agent->invocation, LAUNCH_WARM, NULL);
    }
    struct outcome outcome = {0};
    return run_with_shells(agent, &outcome, &error) ? (int)outcome.status : say_error(&error);
}

static int run(struct arena *arena, char **arguments)
{
    struct agent agent = {.arena = arena};
    struct error error;
    launch_keep_notices();
    if (!options_read_as(arena, arguments, NULL, OPTIONS_RUNS_TOOLS | OPTIONS_NAMES_AGENT,
                         &agent.invocation, &error) ||
        !identify(&agent, &error))
        return say_error(&error);
    struct settings *settings = &agent.invocation.settings;
    struct strings exposed = hook_protocol_exposed_files(arena, settings);
    EACH (file, &exposed)
        PUSH(arena, &settings->read_paths, (struct setting){*file, "an agent's settings"});
    if (!run_why_no_sandbox(arena, settings))
        return settings->tool_sandboxing ? confine_tools(&agent) : confine_whole(&agent);
    if (!agent.path)
        return refuse_missing(&agent);
    if (!bounds_admit(arena, settings, NULL, &error) ||
        !required_hook_check(arena, settings, &agent.preset, agent.name, true, &error))
        return say_error(&error);
    set_command(&agent, agent.path, &(struct strings){0});
    return launch_command(arena, &agent.invocation, LAUNCH_FRESH, "agent");
}

int cmd_agent_as_shell(struct arena *arena, char **arguments)
{
    struct invocation invocation = {.here = true};
    struct error error;
    error_set(&error, SHELLS_FLAG " is only for the shells that `qodersbx agent` makes");
    if (!arguments[0] || !arguments[1] ||
        !shells_load(arena, arguments[0], &invocation.settings, &error))
        return say_error(&error);
    struct strings words = strings_from_vector(arena, options_copy(arena, arguments + 1));
    /* As a script it runs in an image that has no Bash, too. */
    if (words.count == 3 && text_equal(words.items[0], "bash") && text_equal(words.items[1], "-c"))
        invocation.script = words.items[2];
    else
        invocation.words = words;
    return launch_command(arena, &invocation, LAUNCH_WARM, NULL);
}

const struct subcommand cmd_agent = {
    .name = "agent",
    .usage = "[OPTION...] [--] AGENT [ARG...]",
    .summary = "Start an agent: confined whole, or tool by tool",
    .run = run,
};
