#include "front/agents/required_hook.h"

#include "front/agents/hook_status.h"
#include "policy/managed/managed.h"
#include "policy/plan/inside_path.h"
#include "run/run.h"

/* A denied path, which any project may add, would take the rules away, and so would a mount. */
static const char *find_unshown(struct arena *arena, const struct plan *plan, struct strings files)
{
    EACH (file, &plan->settings->managed)
        strings_add(arena, &files, file->path);
    EACH (file, &files) {
        const struct mount *mount = plan_mount_of(plan, inside_path_resolve(arena, plan, *file));
        if (!mount || mount->access != ACCESS_READ_ONLY || !text_equal(mount->source, mount->path))
            return arena_format(arena, "the sandbox must show %s read-only, and does not (%s)",
                                *file, mount ? mount->reason : "it lies outside");
    }
    return NULL;
}

/* Only a managed hook counts inside: the user's settings are not there, and the agent can rewrite
 * those that are. `plan` is NULL for an agent on the host. */
static const char *find_cause(struct arena *arena, const struct settings *settings,
                              const struct hook_protocol *protocol, const struct plan *plan)
{
    if (plan && protocol->wants_root_as_owner)
        return "it ignores its managed settings in a sandbox, where they do not seem to be root's";
    struct hook_status status = hook_status_find(arena, protocol, settings);
    if (status.reasons.count && (!plan || status.managed.count))
        return status.reasons.items[0];
    if (plan && !status.managed.count)
        return "its managed settings have no hook that runs this qodersbx";
    return plan ? find_unshown(arena, plan, status.managed) : NULL;
}

bool required_hook_check(struct arena *arena, const struct settings *settings,
                         const struct preset *preset, const char *name, bool is_hosts,
                         struct error *error)
{
    const char *file = managed_requires_rules(&settings->managed);
    if (!file)
        return true;
    struct run_request request = {.settings = settings};
    struct plan plan;
    bool is_inside = !run_why_no_sandbox(arena, settings);
    const struct hook_protocol *protocol = hook_protocol_find(arena, preset->name, error);
    if (protocol && is_hosts && is_inside && !run_plan(arena, &request, &plan, error))
        return false;
    const char *cause = !protocol ? "it has no hook"
                        : !is_hosts
                            ? "a container shows no hook"
                            : find_cause(arena, settings, protocol, is_inside ? &plan : NULL);
    return !cause ||
           error_set(error,
                     "refused: require.rules in %s would not hold for the commands of %s: %s; "
                     "qodersbx-policy(7) shows how an administrator requires the hook, or set "
                     "security.toolSandboxing to confine each command",
                     file, name, cause);
}
