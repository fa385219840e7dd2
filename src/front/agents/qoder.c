/* How Qoder CLI picks its hooks and its rules. */
#include "base/path.h"
#include "front/agents/ask.h"
#include "front/agents/permissions.h"
#include "policy/settings/workspace.h"

#define FAST_VARIABLE "QODER_HEADLESS_FAST_HOOKS"

/* A project's files count once its folder is trusted, so they are heeded only where they do harm.
 */
static void check_switch(struct hook_check *check, const struct agent_files *files, const char *key,
                         bool harmful)
{
    EACH (file, files) {
        const struct json *value = hook_check_get(check, file, key);
        if (value && value->type == JSON_BOOL && value->truth == harmful)
            hook_check_fail(check, "%s sets %s to %s, which turns hooks off; remove that",
                            file->path, key, harmful ? "true" : "false");
    }
}

static struct agent_files read_files(struct hook_check *check)
{
    struct arena *arena = check->arena;
    const char *project = workspace_project_name();
    struct agent_files files = {0};
    PUSH(arena, &files, check->user);
    hook_check_read_project(check, &files, path_join(arena, project, "settings.json"));
    hook_check_read_project(check, &files, path_join(arena, project, "settings.local.json"));
    return files;
}

void qoder_read_rules(struct hook_check *check)
{
    struct agent_files files = read_files(check);
    permissions_add_files(check, &files);
}

void qoder_check_hooks(struct hook_check *check)
{
    struct agent_files files = read_files(check);
    check_switch(check, &files, "disableAllHooks", true);
    check_switch(check, &files, "hooksConfig.enabled", false);
    check_switch(check, &files, "hooksConfig.headlessFastMode", true);
    if (hook_protocol_is_on(text_from_environment(FAST_VARIABLE)))
        hook_check_fail(check,
                        FAST_VARIABLE " is set, which turns hooks off for --print; unset it");
    EACH (file, &files)
        hook_check_add_hooks(check, file);
    ask_shell(check, "bash", true);
    hook_check_add_plugins(check, &files, "plugins/installed_plugins_v2.json");
}
