/* How Codex picks its hooks. It is asked, since its trust rests on a hash of its own making. */
#include "base/path.h"
#include "front/agents/ask.h"

#include <pwd.h>

static const struct json *ask_for_hooks(struct inquiry *inquiry, struct error *error)
{
    AUTO_BUFFER struct buffer folder = {0};
    json_write(json_new_text(inquiry->arena, inquiry->settings->folder), JSON_ONE_LINE, &folder);
    struct agent_question question = {
        .arguments = (const char *[]){"app-server", NULL},
        .input = arena_format(
            inquiry->arena,
            "{\"id\":1,\"method\":\"initialize\",\"params\":{\"clientInfo\":"
            "{\"name\":\"qodersbx\",\"version\":\"" QODERSBX_VERSION "\"}}}\n"
            "{\"method\":\"initialized\"}\n"
            "{\"id\":\"qodersbx-status\",\"method\":\"hooks/list\",\"params\":{\"cwds\":[%s]}}\n",
            text_trim(inquiry->arena, buffer_text(&folder))),
        .id = "\"qodersbx-status\""};
    const struct json *answer = ask_agent(inquiry, &question, error);
    const struct json *listing = json_first(json_get(json_get(answer, "result"), "data"));
    const char *refusal = json_text(json_get(json_get(answer, "error"), "message"));
    if (answer && !listing)
        error_set(error, "%s", refusal ? refusal : "this version does not say");
    return listing;
}

static bool is_trusted(const struct json *hook)
{
    const char *trust = json_text(json_get(hook, "trustStatus"));
    return text_equal(trust, "trusted") || text_equal(trust, "managed");
}

static bool runs(const struct json *hook)
{
    return is_trusted(hook) && json_is_true(json_get(hook, "enabled"));
}

static void explain_absence(struct inquiry *inquiry, const struct json *listing)
{
    struct strings faults = {0};
    JSON_EACH (warning, json_get(listing, "warnings"))
        if (json_text(warning))
            strings_add(inquiry->arena, &faults, warning->text);
    JSON_EACH (fault, json_get(listing, "errors"))
        if (json_text(json_get(fault, "message")))
            strings_add(inquiry->arena, &faults, json_text(json_get(fault, "message")));
    if (faults.count)
        inquiry_object(inquiry, "codex does not load the hook (%s); mend that",
                       strings_join(inquiry->arena, &faults, "; "));
    else
        inquiry_object(inquiry,
                       "codex does not load %s; take `hooks = false` out of [features] in its "
                       "config.toml, or if /etc/codex/requirements.toml has "
                       "allow_managed_hooks_only, confine it whole with `qodersbx agent codex`",
                       inquiry->user.path);
}

static void add_listed(struct inquiry *inquiry, const struct json *listing)
{
    const struct json *ours = NULL;
    JSON_EACH (hook, json_get(listing, "hooks")) {
        const char *path = json_text(json_get(hook, "sourcePath"));
        if (!path || !text_equal(json_text(json_get(hook, "eventName")), "preToolUse"))
            continue;
        if (inquiry_is_ours(inquiry, hook) && (!ours || runs(hook)))
            ours = hook;
        if (runs(hook) && !text_equal(path_real(inquiry->arena, path), inquiry->user.path))
            PUSH(inquiry->arena, &inquiry->entries, (struct hook_entry){path, hook, hook});
    }
    if (!ours && inquiry_find_ours(inquiry))
        explain_absence(inquiry, listing);
    else if (ours && !is_trusted(ours))
        inquiry_object(inquiry, "codex skips the hook until you trust it as it now stands; type "
                                "/hooks there");
    else if (ours && !runs(ours))
        inquiry_object(inquiry, "the hook is disabled in codex; enable it in /hooks there");
}

void codex_inquire(struct inquiry *inquiry)
{
    struct error error;
    const struct json *listing = ask_for_hooks(inquiry, &error);
    inquiry_add_hooks(inquiry, &inquiry->user);
    if (listing)
        add_listed(inquiry, listing);
    else if (inquiry_find_ours(inquiry))
        inquiry_object(inquiry,
                       "codex skips a hook until you trust it, and cannot be asked whether you "
                       "have (%s); look in /hooks there",
                       error.text);
    const struct passwd *user = getpwuid(getuid());
    if (user)
        ask_shell(inquiry, path_name(arena_copy(inquiry->arena, user->pw_shell)), false);
}
