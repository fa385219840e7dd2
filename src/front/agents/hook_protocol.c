#include "front/agents/hook_protocol.h"

#include "base/path.h"
#include "base/state.h"
#include "front/agents/hook_check.h"
#include "policy/settings/workspace.h"

#include <strings.h>

#define RULES_IN_FILES                                                                           \
    "its rules for commands hold only where its settings files have them, and not its options; " \
    "for a file that commands must not read, add qodersbx.denyPaths"

const struct hook_protocol hook_protocol_list[] = {
    {.name = "claude",
     .check_hooks = claude_check_hooks,
     .read_rules = claude_read_rules,
     .decides = true,
     .end_event = "Stop",
     .differences = RULES_IN_FILES,
     .program = "claude",
     .event = "PreToolUse",
     .shell_tool = "Bash",
     .other_tool = "Monitor",
     .input_key = "updatedInput",
     .keeps_folder = true,
     .project_variable = "CLAUDE_PROJECT_DIR",
     .has_on_failure = true,
     .timeout_per_second = 1,
     .folder_variable = "CLAUDE_CONFIG_DIR",
     .folder = ".claude",
     .file = "settings.json",
     .file_switch = "CLAUDE_CODE_USE_COWORK_PLUGINS",
     .switched_file = "cowork_settings.json"},
    {.name = "qoder",
     .check_hooks = qoder_check_hooks,
     .read_rules = qoder_read_rules,
     .decides = true,
     .end_event = "Stop",
     .differences = RULES_IN_FILES,
     .program = "qodercli",
     .event = "PreToolUse",
     .shell_tool = "Bash",
     .other_tool = "Monitor",
     .input_key = "updatedInput",
     .keeps_folder = true,
     .project_variable = "QODER_PROJECT_DIR",
     .timeout_per_second = 1,
     .find_folder = workspace_config_folder,
     .folder = ".qoder",
     .file = "settings.json",
     .takes_comments = true},
    {.name = "codex",
     .check_hooks = codex_check_hooks,
     .read_rules = codex_read_rules,
     .carry_trust = codex_carry_trust,
     .takes_patches = true,
     .end_event = "Stop",
     .differences = "a hook cannot make it ask, so a command under a \"prompt\" rule is refused",
     .program = "codex",
     .event = "PreToolUse",
     .shell_tool = "Bash",
     .input_key = "updatedInput",
     .needs_allow = true,
     .has_on_failure = true,
     .timeout_per_second = 1,
     .folder_variable = "CODEX_HOME",
     .folder = ".codex",
     .file = "hooks.json",
     .advice = "start Codex with --sandbox danger-full-access, since qodersbx cannot start inside "
               "Codex's sandbox"},
    {.name = "gemini",
     .check_hooks = gemini_check_hooks,
     .read_rules = gemini_read_rules,
     .carry_trust = gemini_carry_trust,
     .end_event = "AfterAgent",
     .differences = "a hook cannot approve a command, so it asks where a rule allows one; of its "
                    "rules that deny, those with a regular expression no longer match",
     .program = "gemini",
     .event = "BeforeTool",
     .shell_tool = "run_shell_command",
     .input_key = "tool_input",
     .rewriting_word = "hookSpecificOutput",
     .project_variable = "GEMINI_PROJECT_DIR",
     .timeout_per_second = 1000,
     .folder_variable = "GEMINI_CLI_HOME",
     .moves_home = true,
     .wants_root_as_owner = true,
     .folder = ".gemini",
     .file = "settings.json",
     .takes_comments = true},
    {0},
};

const struct hook_protocol *hook_protocol_find(struct arena *arena, const char *name,
                                               struct error *error)
{
    struct strings names = {0};
    for (const struct hook_protocol *each = hook_protocol_list; each->name; each++) {
        if (text_equal(each->name, name))
            return each;
        strings_add(arena, &names, each->name);
    }
    error_set(error, "hook takes the name of one agent: %s", strings_join(arena, &names, ", "));
    return NULL;
}

bool hook_protocol_is_on(const char *value)
{
    static const char *const words[] = {"1", "true", "yes", "on"};
    for (size_t i = 0; value && i < COUNT_OF(words); i++)
        if (strcasecmp(value, words[i]) == 0)
            return true;
    return false;
}

/* None of these agents reads a "~" in its variable as the home folder. */
static const char *find_folder(struct arena *arena, const struct hook_protocol *protocol)
{
    const char *moved = text_from_environment(protocol->folder_variable);
    if (moved && !protocol->moves_home)
        return moved;
    return path_join(arena, moved ? moved : state_home_folder(arena), protocol->folder);
}

const char *hook_protocol_settings_folder(struct arena *arena, const struct hook_protocol *protocol)
{
    const char *folder =
        protocol->find_folder ? protocol->find_folder(arena) : find_folder(arena, protocol);
    const char *current = path_real(arena, ".");
    return path_resolve(arena, path_join(arena, current ? current : "/", folder));
}

const char *hook_protocol_settings_file(struct arena *arena, const struct hook_protocol *protocol)
{
    bool is_switched =
        protocol->file_switch && hook_protocol_is_on(text_from_environment(protocol->file_switch));
    return path_resolve(arena, path_join(arena, hook_protocol_settings_folder(arena, protocol),
                                         is_switched ? protocol->switched_file : protocol->file));
}

struct strings hook_protocol_exposed_files(struct arena *arena, const struct settings *settings)
{
    struct strings files = {0};
    for (const struct hook_protocol *each = hook_protocol_list; each->name; each++) {
        const char *file = hook_protocol_settings_file(arena, each);
        /* In its usual folder it is hidden, and a grant would show it. */
        if (path_within_any(file, &settings->writable) &&
            !path_within(file, path_join(arena, settings->home, each->folder)) &&
            access(file, F_OK) == 0)
            strings_add_once(arena, &files, file);
    }
    return files;
}
