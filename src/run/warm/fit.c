#include "run/warm/fit.h"

#include "base/process.h"
#include "guest/confine/remount.h"
#include "policy/plan/guard_changes.h"
#include "policy/settings/workspace_paths.h"
#include "run/sandbox/network.h"
#include "run/warm/warm_key.h"

#include <fcntl.h>
#include <stdio.h>

#define OTHER_SETTINGS "the settings, the policy, the image, PATH or qodersbx itself have changed"

struct fit_need fit_need_of(const struct plan *plan)
{
    struct fit_need need = {.key = warm_key(plan),
                            .guards = plan_fingerprint_guards(plan),
                            .domains = plan_fingerprint_domains(plan)};
    if (!plan->target.image || text_equal(plan->target.backend, "podman"))
        process_read_limits(need.limits);
    return need;
}

void fit_write_need(const struct fit_need *need, struct buffer *payload)
{
    wire_put_text(payload, need->key.text);
    wire_put_text(payload, need->guards.text);
    wire_put_u64(payload, need->domains);
    wire_put_bytes(payload, need->limits, sizeof need->limits);
}

struct fit_need fit_read_need(struct wire *payload)
{
    AUTO_ARENA struct arena scratch = {0};
    struct fit_need need = {0};
    snprintf(need.key.text, sizeof need.key.text, "%s", wire_get_text(payload, &scratch));
    snprintf(need.guards.text, sizeof need.guards.text, "%s", wire_get_text(payload, &scratch));
    need.domains = wire_get_u64(payload);
    wire_get_bytes(payload, need.limits, sizeof need.limits);
    return need;
}

void fit_start(struct fit *fit, struct sandbox *sandbox, const struct fit_need *first)
{
    *fit = (struct fit){.has = *first,
                        .sandbox = sandbox,
                        .mounts_fd = fcntl(sandbox->monitor.mounts_fd, F_DUPFD_CLOEXEC, 0)};
}

void fit_stop(struct fit *fit)
{
    fd_close(&fit->mounts_fd);
}

char fit_lower_limit(const struct fit *fit, const struct fit_need *need)
{
    static const char options[RLIM_NLIMITS] = {
        [RLIMIT_CPU] = 't',      [RLIMIT_FSIZE] = 'f',  [RLIMIT_DATA] = 'd',
        [RLIMIT_STACK] = 's',    [RLIMIT_CORE] = 'c',   [RLIMIT_RSS] = 'm',
        [RLIMIT_NPROC] = 'u',    [RLIMIT_NOFILE] = 'n', [RLIMIT_MEMLOCK] = 'l',
        [RLIMIT_AS] = 'v',       [RLIMIT_LOCKS] = 'x',  [RLIMIT_SIGPENDING] = 'i',
        [RLIMIT_MSGQUEUE] = 'q', [RLIMIT_NICE] = 'e',   [RLIMIT_RTPRIO] = 'r',
        [RLIMIT_RTTIME] = 'R'};
    for (size_t i = 0; i < RLIM_NLIMITS; i++)
        if (fit->has.limits[i].rlim_max < need->limits[i].rlim_max)
            return options[i];
    return 0;
}

static bool has_same_settings(const struct fit *fit, const struct fit_need *need)
{
    return text_equal(fit->has.key.text, need->key.text) &&
           need->domains == network_domains(fit->sandbox->network, fit->has.domains);
}

bool fit_is_exact(const struct fit *fit, const struct fit_need *need)
{
    return has_same_settings(fit, need) && text_equal(fit->has.guards.text, need->guards.text) &&
           !fit_lower_limit(fit, need);
}

static struct strings copy_all(struct arena *arena, const struct strings *list)
{
    struct strings copy = {0};
    EACH (text, list)
        strings_add(arena, &copy, arena_copy(arena, *text));
    return copy;
}

static const struct plan *plan_again(struct arena *arena, const struct fit *fit,
                                     struct live_scan *scanner, struct error *error)
{
    const struct plan *running = fit->sandbox->instance.plan;
    struct plan_findings found = live_scan_findings(scanner);
    struct plan_findings kept = {copy_all(arena, &found.named), copy_all(arena, &found.closed)};
    struct plan *plan = arena_alloc(arena, sizeof *plan);
    if (!plan_build_from(arena, running->settings, &running->target, &kept, plan, error))
        return NULL;
    plan->warnings = (struct strings){0};
    return plan;
}

static bool cannot_guard(const struct plan *running, const char *path, struct error *error)
{
    return error_set(error,
                     "%s has to be guarded, and %s cannot do that in a running sandbox "
                     "(--backend native can)",
                     workspace_short_name(&running->settings->workspace, path),
                     running->target.backend);
}

static bool mount_what_is_new(const struct fit *fit, struct guarded *later, bool is_in_use,
                              struct error *error)
{
    const struct plan *running = fit->sandbox->instance.plan;
    const struct workspace *workspace = &running->settings->workspace;
    struct guard_changes changes = {.is_lenient = !running->target.is_warm};
    if (!guard_changes_find(running, later, &changes, error))
        return false;
    /* A file that the host renamed has taken its guard along, and gVisor keeps every mount. */
    if (changes.dropped && (!is_in_use || running->target.moves_lose_guards))
        return error_set(error, "%s is gone", workspace_short_name(workspace, changes.dropped));
    if (!changes.added)
        return true;
    if (fit->mounts_fd < 0)
        return cannot_guard(running, changes.added, error);
    if (!remount_guards(later, fit->mounts_fd, error))
        return error_wrap(error, "%s could not be guarded",
                          workspace_short_name(workspace, changes.added));
    EACH (file, &later->files)
        file->is_due = false;
    return true;
}

/* Exchanges `arena`, which holds the plan, for that of the plan before. */
static bool take_over_plan(struct fit *fit, struct arena *arena, const struct plan *plan,
                           bool is_in_use, struct error *error)
{
    struct sandbox *sandbox = fit->sandbox;
    struct guarded later = {0};
    if (!sandbox_prepare(arena, sandbox, plan, &later, error) ||
        !mount_what_is_new(fit, &later, is_in_use, error)) {
        guarded_free(&later);
        return false;
    }
    sandbox->instance.plan = later.plan;
    monitor_restart(&sandbox->monitor, &later, fcntl(fit->mounts_fd, F_DUPFD_CLOEXEC, 0));
    struct arena earlier = fit->arena;
    fit->arena = *arena;
    *arena = earlier;
    fit->has.guards = plan_fingerprint_guards(plan);
    return true;
}

bool fit_adjust(struct fit *fit, const struct fit_need *need, struct live_scan *scanner,
                bool is_in_use, struct error *error)
{
    if (!has_same_settings(fit, need))
        return error_set(error, OTHER_SETTINGS);
    if (!is_in_use && fit_lower_limit(fit, need))
        return error_set(error, "it started under lower ulimits");
    if (text_equal(fit->has.guards.text, need->guards.text))
        return true;
    /* By our own settings, so it comes out as the call's only if just the files have changed. */
    AUTO_ARENA struct arena arena = {0};
    const struct plan *plan = plan_again(&arena, fit, scanner, error);
    if (plan && text_equal(warm_key(plan).text, need->key.text) &&
        text_equal(plan_fingerprint_guards(plan).text, need->guards.text))
        return take_over_plan(fit, &arena, plan, is_in_use, error);
    error_write(error, 0, OTHER_SETTINGS);
    error->code = EAGAIN;
    return false;
}

bool fit_refresh(struct fit *fit, struct live_scan *scanner, struct error *error)
{
    const struct plan *running = fit->sandbox->instance.plan;
    if (running->target.is_remote)
        return true;
    AUTO_ARENA struct arena arena = {0};
    const struct plan *plan = plan_again(&arena, fit, scanner, error);
    if (!plan)
        return false;
    if (fit->mounts_fd >= 0)
        return text_equal(fit->has.guards.text, plan_fingerprint_guards(plan).text) ||
               take_over_plan(fit, &arena, plan, true, error);
    EACH (mount, &plan->mounts) {
        const struct mount *old = plan_mount_of(running, mount->path);
        if (mount->access == ACCESS_HIDDEN && old && old->access != ACCESS_HIDDEN)
            return cannot_guard(running, mount->path, error);
    }
    return true;
}
