/* Shows an agent's set-up, read-only, where the agent looks for it and at its own path, which its
 * settings may name. */
#include "base/file.h"
#include "base/path.h"
#include "policy/managed/bounds.h"
#include "policy/plan/guard.h"
#include "policy/plan/home.h"
#include "policy/settings/agent_setup.h"

#include <fcntl.h>
#include <string.h>

static const char reason[] = "the agent's own set-up, which only the host can change";

static const char *why_not_shown(struct draft *draft, const struct place *place)
{
    const char *link = place_untrusted_link(draft, place);
    if (link && !mounts_is_shown(draft, place->real))
        return arena_format(draft->arena, "a sandbox can change the link %s", link);
    if (mounts_is_state(draft, place->real) || mounts_is_reserved(place->real) ||
        path_within(draft->settings->home, place->real))
        return arena_format(draft->arena, "it leads to %s", place->real);
    return bounds_lets_in(draft->arena, draft->settings, place->real)
               ? NULL
               : "the managed policy does not let it in";
}

static void show(struct draft *draft, const struct agent_item *item)
{
    struct place place;
    if (!place_find(draft, item->source, &place))
        return;
    const char *why = why_not_shown(draft, &place);
    if (why) {
        DRAFT_WARN(draft, "the agent starts without %s: %s", item->source, why);
        return;
    }
    mounts_show_if_absent(draft, &place, reason);
    if (!item->target || !path_within(item->target, PLAN_HOME))
        home_link(draft, place.named, place.real, true);
    struct mount mount = mounts_bind(draft, &place, ACCESS_READ_ONLY, reason);
    if (item->is_frame)
        mount = (struct mount){
            .kind = MOUNT_COVER, .access = ACCESS_READ_ONLY, .is_folder = true, .reason = reason};
    mount.path = item->target;
    mount.remedy = NULL;
    mount.is_setup = true;
    if (item->target)
        mounts_put(draft, mount);
}

static void show_client(struct draft *draft, const char *path, const char *why)
{
    mounts_put(draft, (struct mount){.kind = MOUNT_BIND,
                                     .access = ACCESS_READ_ONLY,
                                     .path = path,
                                     .source = draft->settings->agent->hook_program,
                                     .reason = why});
}

void agent_mounts_show(struct draft *draft)
{
    const struct agent_setup *setup = draft->settings->agent;
    if (!setup)
        return;
    EACH (item, &setup->items)
        if (!item->content)
            show(draft, item);
    if (!setup->hook_program)
        return;
    show_client(draft, PLAN_HOOK, "the agent's hook");
    EACH (server, &setup->servers)
        show_client(draft, server->program, "it leads to an MCP server's gateway");
    mounts_put(draft, (struct mount){.kind = MOUNT_SCRATCH,
                                     .path = PLAN_SOCKETS,
                                     .is_folder = true,
                                     .reason = "for the socket of the agent's hook"});
}

static void put_copy(struct draft *draft, const struct agent_item *item, const struct place *source)
{
    const char *why = source ? why_not_shown(draft, source) : NULL;
    EACH (denied, &draft->notes->denied)
        if (source && path_within(source->real, denied->value))
            why = arena_format(draft->arena, "it is %s", denied->origin);
    const char *empty = strstr(path_name(item->target), ".json") ? "{\"mcpServers\": {}}\n" : "\n";
    if (why)
        DRAFT_WARN(draft, "the agent starts without %s, and so without your rules in it: %s",
                   item->source, why);
    mounts_put(draft, mounts_own_file(draft, item->target, why ? empty : item->content, reason));
}

void agent_mounts_guard(struct draft *draft)
{
    static const struct guard unchangeable = {reason, "--allow-path", NULL, true};
    static const struct guard secret = {.reason = "a secret file in the agent's set-up",
                                        .remedy = "--read-path",
                                        .stand_in = GUARD_STAND_IN};
    const struct agent_setup *setup = draft->settings->agent;
    struct place place;
    if (!setup)
        return;
    EACH (item, &setup->items) {
        bool is_found = item->source && place_find(draft, item->source, &place);
        if (is_found && !workspace_lies_in(draft->workspace, place.real))
            guard_protect(draft, &place, &unchangeable);
        if (item->content)
            put_copy(draft, item, is_found ? &place : NULL);
    }
    EACH (path, &setup->secrets)
        if (place_find(draft, *path, &place) && !place.links.count &&
            !mounts_is_shared(draft, place.real))
            guard_hide(draft, &place, &secret);
    EACH (path, &setup->repositories)
        if (place_find(draft, *path, &place) && !place.links.count &&
            !mounts_is_shared(draft, place.real))
            guard_scrub(draft, &place);
}

/* What the agent made there itself stays, under the mount. */
static bool make_point(struct arena *arena, const struct mount *holder, const struct mount *mount)
{
    const char *below = path_below(mount->path, holder->path);
    const char *name = path_name(below);
    AUTO_CLOSE int top = open(holder->source, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_CLOSE int folder = top < 0 ? -1 : home_open_parent(arena, top, below, true);
    struct stat status;
    if (folder >= 0 && fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        if (mount->is_folder ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode))
            return true;
        home_move_aside(arena, folder, name);
    }
    if (folder < 0 || mount->is_folder)
        return folder >= 0 && (mkdirat(folder, name, 0700) == 0 || errno == EEXIST);
    AUTO_CLOSE int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    const char *empty = strstr(name, ".json") ? "{}\n" : "";
    return fd < 0 ? errno == EEXIST : file_write_all(fd, empty, strlen(empty));
}

bool agent_mounts_prepare(struct arena *arena, const struct plan *plan, struct error *error)
{
    EACH (mount, &plan->mounts) {
        const struct mount *holder =
            plan->settings->agent && path_within(mount->path, PLAN_OWN_FOLDER)
                ? plan_mount_of(plan, path_parent(arena, mount->path))
                : NULL;
        if (holder && holder->kind == MOUNT_BIND && holder->access == ACCESS_READ_WRITE &&
            !make_point(arena, holder, mount))
            return error_errno(error, "cannot make room for %s in %s", mount->path, holder->source);
    }
    return true;
}
