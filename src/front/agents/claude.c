/* How Claude Code picks its hooks. */
#include "front/agents/ask.h"

#define MANAGED_FOLDER "/etc/claude-code"

/* One wrong value makes it pass over a whole file, and only it knows its schema. */
static const struct json *ask_for_settings(struct inquiry *inquiry)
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
        json_get(json_get(ask_agent(inquiry, &question, &error), "response"), "response");
    if (!json_get(answer, "sources"))
        strings_add(inquiry->arena, &inquiry->status.doubts,
                    arena_format(inquiry->arena, "cannot ask whether claude accepts %s: %s",
                                 inquiry->user.path, error.text));
    return answer;
}

static const struct json *find_source(const struct json *answer, const char *name)
{
    JSON_EACH (source, json_get(answer, "sources"))
        if (text_equal(json_text(json_get(source, "source")), name))
            return json_get(source, "settings");
    return NULL;
}

static void check_accepted(struct inquiry *inquiry, const struct json *answer)
{
    if (!json_get(answer, "sources") || json_get(find_source(answer, "userSettings"), "hooks"))
        return;
    struct strings faults = {0};
    JSON_EACH (fault, json_get(answer, "errors")) {
        const char *key = json_text(json_get(fault, "path"));
        const char *message = json_text(json_get(fault, "message"));
        if (key && message)
            strings_add(inquiry->arena, &faults,
                        arena_format(inquiry->arena, "%s: %s", key, message));
    }
    inquiry_object(
        inquiry, "claude passes over the hooks in %s (%s); mend the file", inquiry->user.path,
        faults.count ? strings_join(inquiry->arena, &faults, "; ") : "`claude doctor` may say why");
}

/* A project's "env" cannot set these. */
static void check_modes(struct inquiry *inquiry, const struct agent_files *managed)
{
    static const char *const names[] = {"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE",
                                        "CLAUDE_CODE_RESTRICTED"};
    struct agent_files files = {0};
    PUSH(inquiry->arena, &files, inquiry->user);
    EACH (file, managed)
        PUSH(inquiry->arena, &files, *file);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *place =
            protocol_is_on(text_from_environment(names[i])) ? "the environment" : NULL;
        EACH (file, &files)
            if (protocol_is_on(json_text(json_get(json_get(file->root, "env"), names[i]))))
                place = file->path;
        if (place)
            inquiry_object(inquiry, "%s is set in %s, which turns your hooks off; remove it",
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

static void object_to_policy(struct inquiry *inquiry, const char *path, const char *key)
{
    inquiry_object(inquiry,
                   "%s sets %s, so your hooks do not run; ask its administrator to register this "
                   "one there, or confine the agent whole with `qodersbx agent claude`",
                   path, key);
}

/* What silences every hook but the managed ones. */
static void check_switches(struct inquiry *inquiry, const struct agent_files *own,
                           const struct agent_files *managed)
{
    const char *path = inquiry_who_sets(inquiry, managed, "allowManagedHooksOnly", true);
    if (path)
        object_to_policy(inquiry, path, "allowManagedHooksOnly");
    EACH (file, managed)
        if (keeps_hooks_to_plugins(file))
            object_to_policy(inquiry, file->path, "strictPluginOnlyCustomization");
    /* A project can turn the user's hooks off, but not back on. */
    path = json_is_true(json_get(inquiry->user.root, "disableAllHooks"))
               ? inquiry->user.path
               : inquiry_who_sets(inquiry, own, "disableAllHooks", true);
    if (path)
        inquiry_object(inquiry, "%s sets disableAllHooks; remove that", path);
    check_modes(inquiry, managed);
}

void claude_inquire(struct inquiry *inquiry)
{
    struct arena *arena = inquiry->arena;
    struct agent_files managed = {0};
    inquiry_read_all(inquiry, &managed, MANAGED_FOLDER, "managed-settings.json");
    inquiry_read_all(inquiry, &managed, MANAGED_FOLDER, "managed-settings.d/*.json");
    struct agent_files own = {0};
    PUSH(arena, &own, inquiry->user);
    inquiry_read_project(inquiry, &own, ".claude/settings.json");
    inquiry_read_project(inquiry, &own, ".claude/settings.local.json");

    bool is_users = inquiry->user.root && status_is_installed(arena, inquiry->protocol);
    const struct json *answer = is_users ? ask_for_settings(inquiry) : NULL;
    if (!managed.count)
        PUSH(arena, &managed,
             (struct agent_file){"your organization's policy",
                                 find_source(answer, "policySettings")});
    const char *path = inquiry_who_sets(inquiry, &managed, "disableAllHooks", true);
    if (path)
        inquiry_object(
            inquiry,
            "%s sets disableAllHooks; confine the agent whole with `qodersbx agent claude`", path);
    EACH (file, &managed)
        inquiry_add_hooks(inquiry, file);
    if (!inquiry_find_ours(inquiry)) {
        check_switches(inquiry, &own, &managed);
        check_accepted(inquiry, answer);
    } else if (inquiry_who_sets(inquiry, &managed, "allowManagedHooksOnly", true)) {
        return;
    }
    EACH (file, &own)
        inquiry_add_hooks(inquiry, file);
    inquiry_add_plugins(inquiry, &own, "plugins/installed_plugins.json");
}
