#include "agent/protocol.h"

#include "util/path.h"
#include "util/state.h"

static const struct protocol protocols[] = {
    {.name = "claude",
     .event = "PreToolUse",
     .shell_tool = "Bash",
     .other_tool = "Monitor",
     .input_key = "updatedInput",
     .keeps_folder = true,
     .project_variable = "CLAUDE_PROJECT_DIR",
     .folder_variable = "CLAUDE_CONFIG_DIR",
     .folder = ".claude",
     .file = "settings.json"},
    {.name = "qoder",
     .event = "PreToolUse",
     .shell_tool = "Bash",
     .other_tool = "Monitor",
     .input_key = "updatedInput",
     .keeps_folder = true,
     .project_variable = "QODER_PROJECT_DIR",
     .folder_variable = "QODER_CONFIG_DIR",
     .folder = ".qoder",
     .file = "settings.json"},
    {.name = "codex",
     .event = "PreToolUse",
     .shell_tool = "Bash",
     .input_key = "updatedInput",
     .needs_allow = true,
     .folder_variable = "CODEX_HOME",
     .folder = ".codex",
     .file = "hooks.json",
     .advice = "Codex skips a hook until you trust it: type /hooks there. Then start it with "
               "--sandbox danger-full-access, since qodersbx cannot start inside Codex's sandbox"},
    {.name = "gemini",
     .event = "BeforeTool",
     .shell_tool = "run_shell_command",
     .input_key = "tool_input",
     .project_variable = "GEMINI_PROJECT_DIR",
     .folder_variable = "GEMINI_CLI_HOME",
     .moves_home = true,
     .folder = ".gemini",
     .file = "settings.json"},
};

const struct protocol *protocol_find(struct arena *arena, const char *name, struct error *error)
{
    struct strings names = {0};
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        if (text_equal(protocols[i].name, name))
            return &protocols[i];
        strings_add(arena, &names, protocols[i].name);
    }
    error_set(error, "hook takes the name of one agent: %s", strings_join(arena, &names, ", "));
    return NULL;
}

const char *protocol_settings_file(struct arena *arena, const struct protocol *protocol)
{
    const char *home = state_home_folder(arena);
    const char *moved = text_from_environment(protocol->folder_variable);
    if (moved && text_starts_with(moved, "~/"))
        moved = path_join(arena, home, moved + 2);
    const char *folder = moved ? moved : home;
    if (!moved || protocol->moves_home)
        folder = path_join(arena, folder, protocol->folder);
    const char *current = path_real(arena, ".");
    folder = path_join(arena, current ? current : "/", folder);
    return path_resolve(arena, path_join(arena, folder, protocol->file));
}

struct strings protocol_exposed_files(struct arena *arena, const struct settings *settings)
{
    struct strings files = {0};
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        const char *file = protocol_settings_file(arena, &protocols[i]);
        /* In its usual folder it is hidden, and a grant would show it. */
        if (path_within_any(file, &settings->writable) &&
            !path_within(file, path_join(arena, settings->home, protocols[i].folder)) &&
            access(file, F_OK) == 0)
            strings_add_once(arena, &files, file);
    }
    return files;
}
