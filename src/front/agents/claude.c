/* How Claude Code picks its hooks and its rules. */
#include "front/agents/ask.h"
#include "front/agents/permissions.h"

#define MANAGED_FOLDER "/etc/claude-code"

/* One wrong value makes it pass over a whole file, and only it knows its schema. */
static const struct json *ask_for_settings(struct hook_check *check)
{
    static const char quiet[] = "{\"disableAllHooks\":true,"
                                "\"env\":{\"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC\":\"1\"}}";
    static const char *const arguments[] = {"--print",
                                            "--input-format=stream-json",
                                            "--output-format=stream-json",
                                            "--verbose",
                                            "--strict-mcp-config",
                                            "--no-session-persistence",
                                            "--setting-sources=user",
                                            "--settings",
                                            quiet,
                                            NULL};
    struct agent_question question = {
        .arguments = arguments,
        .input = "{\"type\":\"control_request\",\"request_id\":\"qodersbx-status\","
                 "\"request\":{\"subtype\":\"get_settings\"}}\n",
        .id = "\"qodersbx-status\""};
    struct error error = {.text = "this version does not say"};
    const struct json *answer =
        json_get(json_get(ask_agent(check, &question, &error), "response"), "response");
    if (!json_get(answer, "sources"))
        strings_add(check->arena, &check->status.notes,
                    arena_format(check->arena, "cannot ask whether claude accepts %s: %s",
                                 check->user.path, error.text));
    return answer;
}

static const struct json *find_source(const struct json *answer, const char *name)
{
    JSON_EACH (source, json_get(answer, "sources"))
        if (text_equal(json_get_text(source, "source"), name))
            return json_get(source, "settings");
    return NULL;
}

static void check_accepted(struct hook_check *check, const struct json *answer)
{
    if (!json_get(answer, "sources") || json_get(find_source(answer, "userSettings"), "hooks"))
        return;
    struct strings faults = {0};
    JSON_EACH (fault, json_get(answer, "errors")) {
        const char *key = json_get_text(fault, "path");
        const char *message = json_get_text(fault, "message");
        if (key && message)
            strings_add(check->arena, &faults, arena_format(check->arena, "%s: %s", key, message));
    }
    hook_check_fail(
        check, "claude passes over the hooks in %s (%s); mend the file", check->user.path,
        faults.count ? strings_join(check->arena, &faults, "; ") : "`claude doctor` may say why");
}

/* A project's "env" cannot set these. */
static void check_modes(struct hook_check *check, const struct agent_files *managed)
{
    static const char *const names[] = {"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE",
                                        "CLAUDE_CODE_RESTRICTED"};
    struct agent_files files = {0};
    PUSH(check->arena, &files, check->user);
    EACH (file, managed)
        PUSH(check->arena, &files, *file);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *place =
            hook_protocol_is_on(text_from_environment(names[i])) ? "the environment" : NULL;
        EACH (file, &files)
            if (hook_protocol_is_on(json_get_text(json_get(file->root, "env"), names[i])))
                place = file->path;
        if (place)
            hook_check_fail(check, "%s is set in %s, which turns your hooks off; remove it",
                            names[i], place);
    }
}

static bool keeps_hooks_to_plugins(const struct agent_file *file)
{
    const struct json *value = json_get(file->root, "strictPluginOnlyCustomization");
    JSON_EACH (kind, value)
        if (text_equal(json_text(kind), "hooks"))
            return true;
    return json_is_true(value);
}

static void fail_by_policy(struct hook_check *check, const char *path, const char *key)
{
    hook_check_fail(check,
                    "%s sets %s, so your hooks do not run; ask its administrator to register this "
                    "one there, or confine the agent whole with `qodersbx agent claude`",
                    path, key);
}

/* What silences every hook but the managed ones. */
static void check_switches(struct hook_check *check, const struct agent_files *own,
                           const struct agent_files *managed)
{
    const char *path = hook_check_who_sets(check, managed, "allowManagedHooksOnly", true);
    if (path)
        fail_by_policy(check, path, "allowManagedHooksOnly");
    EACH (file, managed)
        if (keeps_hooks_to_plugins(file))
            fail_by_policy(check, file->path, "strictPluginOnlyCustomization");
    /* A project can turn the user's hooks off, but not back on. */
    path = json_is_true(json_get(check->user.root, "disableAllHooks"))
               ? check->user.path
               : hook_check_who_sets(check, own, "disableAllHooks", true);
    if (path)
        hook_check_fail(check, "%s sets disableAllHooks; remove that", path);
    check_modes(check, managed);
}

static void read_files(struct hook_check *check, struct agent_files *managed,
                       struct agent_files *own)
{
    hook_check_read_all(check, managed, MANAGED_FOLDER, "managed-settings.json");
    hook_check_read_all(check, managed, MANAGED_FOLDER, "managed-settings.d/*.json");
    PUSH(check->arena, own, check->user);
    hook_check_read_project(check, own, ".claude/settings.json");
    hook_check_read_project(check, own, ".claude/settings.local.json");
}

void claude_read_rules(struct hook_check *check)
{
    struct agent_files managed = {0};
    struct agent_files own = {0};
    read_files(check, &managed, &own);
    permissions_add_files(check, &managed);
    if (!hook_check_who_sets(check, &managed, "allowManagedPermissionRulesOnly", true))
        permissions_add_files(check, &own);
}

void claude_check_hooks(struct hook_check *check)
{
    struct arena *arena = check->arena;
    struct agent_files managed = {0};
    struct agent_files own = {0};
    read_files(check, &managed, &own);
    bool is_users = check->user.root && hook_status_is_installed(arena, check->protocol);
    const struct json *answer = is_users ? ask_for_settings(check) : NULL;
    if (!managed.count)
        PUSH(arena, &managed,
             (struct agent_file){"your organization's policy",
                                 find_source(answer, "policySettings")});
    const char *path = hook_check_who_sets(check, &managed, "disableAllHooks", true);
    if (path)
        hook_check_fail(
            check, "%s sets disableAllHooks; confine the agent whole with `qodersbx agent claude`",
            path);
    EACH (file, &managed)
        hook_check_add_hooks(check, file);
    if (!hook_check_find_ours(check)) {
        check_switches(check, &own, &managed);
        check_accepted(check, answer);
    } else if (hook_check_who_sets(check, &managed, "allowManagedHooksOnly", true)) {
        return;
    }
    EACH (file, &own)
        hook_check_add_hooks(check, file);
    hook_check_add_plugins(check, &own, "plugins/installed_plugins.json");
}
