/* How Codex picks its hooks. It is asked, since its trust rests on a hash of its own making. */
#include "base/path.h"
#include "front/agents/ask.h"

#include <pwd.h>

static const struct json *ask_for_hooks(struct hook_check *check, struct error *error)
{
    AUTO_BUFFER struct buffer folder = {0};
    json_write(json_new_text(check->arena, check->settings->folder), JSON_ONE_LINE, &folder);
    struct agent_question question = {
        .arguments = (const char *[]){"app-server", NULL},
        .input = arena_format(
            check->arena,
            "{\"id\":1,\"method\":\"initialize\",\"params\":{\"clientInfo\":"
            "{\"name\":\"qodersbx\",\"version\":\"" QODERSBX_VERSION "\"}}}\n"
            "{\"method\":\"initialized\"}\n"
            "{\"id\":\"qodersbx-status\",\"method\":\"hooks/list\",\"params\":{\"cwds\":[%s]}}\n",
            text_trim(check->arena, buffer_text(&folder))),
        .id = "\"qodersbx-status\""};
    const struct json *answer = ask_agent(check, &question, error);
    const struct json *listing = json_first(json_get(json_get(answer, "result"), "data"));
    const char *refusal = json_get_text(json_get(answer, "error"), "message");
    if (answer && !listing)
        error_set(error, "%s", refusal ? refusal : "this version does not say");
    return listing;
}

static bool is_trusted(const struct json *hook)
{
    const char *trust = json_get_text(hook, "trustStatus");
    return text_equal(trust, "trusted") || text_equal(trust, "managed");
}

static bool runs(const struct json *hook)
{
    return is_trusted(hook) && json_is_true(json_get(hook, "enabled"));
}

static void explain_absence(struct hook_check *check, const struct json *listing)
{
    struct strings faults = {0};
    JSON_EACH (warning, json_get(listing, "warnings"))
        if (json_text(warning))
            strings_add(check->arena, &faults, warning->text);
    JSON_EACH (fault, json_get(listing, "errors"))
        if (json_get_text(fault, "message"))
            strings_add(check->arena, &faults, json_get_text(fault, "message"));
    if (faults.count)
        hook_check_fail(check, "codex does not load the hook (%s); mend that",
                        strings_join(check->arena, &faults, "; "));
    else
        hook_check_fail(check,
                        "codex does not load %s; take `hooks = false` out of [features] in its "
                        "config.toml, or if /etc/codex/requirements.toml has "
                        "allow_managed_hooks_only, confine it whole with `qodersbx agent codex`",
                        check->user.path);
}

static void add_listed(struct hook_check *check, const struct json *listing)
{
    const struct json *ours = NULL;
    JSON_EACH (hook, json_get(listing, "hooks")) {
        const char *path = json_get_text(hook, "sourcePath");
        if (!path || !text_equal(json_get_text(hook, "eventName"), "preToolUse"))
            continue;
        if (hook_check_is_ours(check, hook) && (!ours || runs(hook)))
            ours = hook;
        if (runs(hook) && !text_equal(path_real(check->arena, path), check->user.path))
            PUSH(check->arena, &check->entries, (struct hook_entry){path, hook, hook});
    }
    if (!ours && hook_check_find_ours(check))
        explain_absence(check, listing);
    else if (ours && !is_trusted(ours))
        hook_check_fail(check, "codex skips the hook until you trust it as it now stands; type "
                               "/hooks there");
    else if (ours && !runs(ours))
        hook_check_fail(check, "the hook is disabled in codex; enable it in /hooks there");
}

void codex_check_hooks(struct hook_check *check)
{
    struct error error;
    const struct json *listing = ask_for_hooks(check, &error);
    hook_check_add_hooks(check, &check->user);
    if (listing)
        add_listed(check, listing);
    else if (hook_check_find_ours(check))
        hook_check_fail(check,
                        "codex skips a hook until you trust it, and cannot be asked whether you "
                        "have (%s); look in /hooks there",
                        error.text);
    const struct passwd *user = getpwuid(getuid());
    if (user)
        ask_shell(check, path_name(arena_copy(check->arena, user->pw_shell)), false);
}
