/* How Qoder CLI picks its hooks. */
#include "base/path.h"
#include "front/agents/ask.h"
#include "policy/settings/workspace.h"

#define FAST_VARIABLE "QODER_HEADLESS_FAST_HOOKS"

/* A project's files count once its folder is trusted, so they are heeded only where they do harm.
 */
static void check_switch(struct inquiry *inquiry, const struct agent_files *files, const char *key,
                         bool harmful)
{
    EACH (file, files) {
        const struct json *value = inquiry_get(inquiry, file, key);
        if (value && value->type == JSON_BOOL && value->truth == harmful)
            inquiry_object(inquiry, "%s sets %s to %s, which turns hooks off; remove that",
                           file->path, key, harmful ? "true" : "false");
    }
}

void qoder_inquire(struct inquiry *inquiry)
{
    struct arena *arena = inquiry->arena;
    const char *project = workspace_project_name();
    struct agent_files files = {0};
    PUSH(arena, &files, inquiry->user);
    inquiry_read_project(inquiry, &files, path_join(arena, project, "settings.json"));
    inquiry_read_project(inquiry, &files, path_join(arena, project, "settings.local.json"));
    check_switch(inquiry, &files, "disableAllHooks", true);
    check_switch(inquiry, &files, "hooksConfig.enabled", false);
    check_switch(inquiry, &files, "hooksConfig.headlessFastMode", true);
    if (protocol_is_on(text_from_environment(FAST_VARIABLE)))
        inquiry_object(inquiry,
                       FAST_VARIABLE " is set, which turns hooks off for --print; unset it");
    EACH (file, &files)
        inquiry_add_hooks(inquiry, file);
    ask_shell(inquiry, "bash", true);
    inquiry_add_plugins(inquiry, &files, "plugins/installed_plugins_v2.json");
}
