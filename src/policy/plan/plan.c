#include "base/checksum.h"
#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "base/whereabouts.h"
#include "policy/plan/git_copy.h"
#include "policy/plan/git_hooks.h"
#include "policy/plan/guard.h"
#include "policy/settings/key_grant.h"
#include "policy/settings/workspace.h"

#include <string.h>

static struct plan_notes *start_notes(struct arena *arena, const struct settings *settings)
{
    struct plan_notes *notes = arena_alloc(arena, sizeof *notes);
    notes->state = state_folder(arena);
    notes->workspace_state = state_workspace_folder(
        arena, settings->task.name ? settings->workspace.files : settings->workspace.identity);
    notes->sockets = state_socket_folder(arena);
    notes->home = path_join(arena, notes->workspace_state, "home");
    return notes;
}

static void choose_folder(struct draft *draft)
{
    const char *real = workspace_to_files(draft->arena, draft->workspace, draft->settings->folder);
    /* A copy need not have every folder of the original. */
    bool visible = mounts_is_shown(draft, real) &&
                   (!workspace_is_copy(draft->workspace) || access(real, F_OK) == 0);
    draft->plan->folder = workspace_to_inside(draft->arena, draft->workspace,
                                              visible ? real : draft->workspace->files);
}

static void pin_every_guard(struct draft *draft)
{
    EACH (mount, &draft->plan->mounts)
        if (mount->is_guard)
            strings_add(draft->arena, &draft->pinned, path_parent(draft->arena, mount->path));
}

bool plan_build(struct arena *arena, const struct settings *settings,
                const struct plan_target *target, struct plan *plan, struct error *error)
{
    return plan_build_from(arena, settings, target, NULL, plan, error);
}

bool plan_build_from(struct arena *arena, const struct settings *settings,
                     const struct plan_target *target, const struct plan_findings *findings,
                     struct plan *plan, struct error *error)
{
    *plan = (struct plan){
        .settings = settings, .target = *target, .notes = start_notes(arena, settings)};
    struct draft draft = {.arena = arena,
                          .settings = settings,
                          .workspace = &settings->workspace,
                          .plan = plan,
                          .notes = plan->notes,
                          .error = error,
                          .findings = findings};
    user_setup_start(&draft);
    if (!grants_add(&draft))
        return false;
    system_add(&draft);
    aliases_add(&draft);
    if (target->root == ROOT_HOST)
        toolchains_add(&draft);
    if (!grants_add_moved(&draft) || !devices_add(&draft))
        return false;
    user_setup_show(&draft);
    agent_mounts_show(&draft);
    user_add(&draft);
    git_user_show(&draft);
    resolver_add(&draft);
    key_plan_add(&draft);
    system_guard(&draft);
    if (!workspace_guard(&draft))
        return false;
    private_guard(&draft);
    if (!deny_guard(&draft))
        return false;
    workspace_guard_copies(&draft);
    agent_mounts_guard(&draft);
    git_copy_add(&draft);
    git_hooks_add(&draft);
    if (target->moves_lose_guards)
        pin_every_guard(&draft);
    if (!guard_finish(&draft))
        return false;
    choose_folder(&draft);
    ssh_add(&draft);
    git_user_add(&draft);
    user_setup_copy(&draft);
    mounts_finish(&draft);
    zone_add(&draft);
    environment_add(&draft);
    mounts_put(&draft, mounts_own_file(&draft, PLAN_POLICY, plan_prompt(arena, plan),
                                       "this policy, as a text"));
    return true;
}

static bool write_record(struct arena *arena, const struct record *record, struct error *error)
{
    if (!state_make_folder(path_parent(arena, record->path), error))
        return false;
    if (!record->is_cache)
        return file_replace(record->path, record->bytes, record->length, 0600, error);
    file_replace_cache(record->path, record->bytes, record->length);
    return true;
}

/* The mount keeps it read-only. `cp .env copy` would pass on a mode that forbids writing. */
static mode_t mode_of(const struct mount *mount)
{
    return !*mount->content ? 0 : mount->access == ACCESS_HIDDEN ? 0644 : 0444;
}

bool plan_prepare(struct arena *arena, const struct plan *plan, struct error *error)
{
    const struct plan_notes *notes = plan->notes;
    EACH (warning, &plan->warnings)
        event_warning("%s", *warning);
    if (!state_make_folder(notes->state, error) || !home_prepare(arena, plan, error))
        return false;
    whereabouts_note(notes->workspace_state, plan->settings->workspace.identity);
    EACH (folder, &notes->needed)
        if (!state_make_folder(*folder, error))
            return false;
    EACH (record, &notes->records)
        if (!write_record(arena, record, error))
            return false;
    EACH (mount, &plan->mounts)
        if (mount->content && !state_store_file(mount->source, mount->content,
                                                strlen(mount->content), mode_of(mount), error))
            return false;
    return agent_mounts_prepare(arena, plan, error) && git_copy_prepare(arena, plan, error) &&
           git_hooks_prepare(arena, plan, error);
}

static void add_number(struct sha256 *hash, uint64_t number)
{
    sha256_add(hash, &number, sizeof number);
}

static void add_list(struct sha256 *hash, const struct setting_list *list)
{
    add_number(hash, list->count);
    EACH (item, list)
        sha256_add_field(hash, item->value);
}

uint64_t plan_fingerprint_domain(const char *pattern)
{
    return checksum_add(0, pattern, strlen(pattern));
}

uint64_t plan_fingerprint_domains(const struct plan *plan)
{
    uint64_t sum = 0;
    EACH (domain, &plan->settings->network.allow_domains)
        sum += plan_fingerprint_domain(domain->value);
    return sum;
}

/* A sandbox keeps the keys and the roots that it started with. */
static void add_keys(struct sha256 *hash, const struct plan *plan)
{
    const struct network_settings *network = &plan->settings->network;
    add_list(hash, &network->keys);
    add_list(hash, &network->requests);
    EACH (name, &plan->keys)
        sha256_add_field(hash, key_grant_value(plan->settings, *name));
    if (network_is_inspected(network))
        sha256_add_field(hash, text_from_environment("SSL_CERT_FILE"));
}

static void add_network(struct sha256 *hash, const struct network_settings *network)
{
    add_number(hash, network->asks ? NETWORK_ASK : network->mode);
    add_list(hash, &network->deny_domains);
    sha256_add_field(hash, network->proxy_command);
    /* The sandbox's proxy goes out through the host's. */
    static const char *const upstream[] = {"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy",
                                           "ALL_PROXY",   "all_proxy",   "NO_PROXY",   "no_proxy"};
    for (size_t i = 0; network->mode == NETWORK_PROXIED && i < COUNT_OF(upstream); i++)
        sha256_add_field(hash, text_from_environment(upstream[i]));
}

/* The policy's text follows from the rest, and from the ports. */
static void add_mounts(struct sha256 *hash, const struct plan *plan, bool guards)
{
    EACH (mount, &plan->mounts) {
        if (mount->is_guard != guards || mount->is_per_sandbox ||
            text_equal(mount->path, PLAN_POLICY))
            continue;
        sha256_add_field(hash, mount->path);
        sha256_add_field(hash, text_equal(mount->source, mount->path) ? NULL : mount->source);
        sha256_add_field(hash, mount->link);
        add_number(hash, mount->kind << 4 | mount->access);
        add_number(hash, guards ? 0 : mount->device);
        add_number(hash, guards ? 0 : mount->inode);
    }
}

struct sha256_hex plan_fingerprint_guards(const struct plan *plan)
{
    struct sha256 hash;
    sha256_start(&hash);
    if (!plan->target.is_remote)
        add_mounts(&hash, plan, true);
    return sha256_finish_hex(&hash);
}

struct sha256_hex plan_fingerprint(const struct plan *plan)
{
    const struct settings *settings = plan->settings;
    struct sha256 hash;
    sha256_start(&hash);
    sha256_add_field(&hash, QODERSBX_VERSION);
    sha256_add_field(&hash, plan->target.backend);
    sha256_add_field(&hash, plan->target.image);
    sha256_add_field(&hash, settings->lxc_name);
    sha256_add_field(&hash, settings->lxc_path);
    sha256_add_field(&hash, settings->workspace.identity);
    sha256_add_field(&hash, workspace_project_name());
    add_number(&hash, (uint64_t)plan->user.uid << 32 | plan->user.gid);
    add_number(&hash, plan->user.groups.count);
    EACH (group, &plan->user.groups)
        add_number(&hash, *group);
    add_network(&hash, &settings->network);
    add_keys(&hash, plan);
    add_number(&hash, settings->limits.memory_bytes);
    add_number(&hash, (uint64_t)settings->limits.milli_cpus << 32 | settings->limits.pids);
    add_mounts(&hash, plan, false);
    /* The keeper reviews the workspace by its own plan. */
    EACH (watch, &plan->notes->redirects) {
        sha256_add_field(&hash, watch->path);
        sha256_add_field(&hash, watch->link);
    }
    return sha256_finish_hex(&hash);
}
