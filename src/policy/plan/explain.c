/* The plan in words. */
#include "base/buffer.h"
#include "base/line.h"
#include "base/path.h"
#include "base/units.h"
#include "formats/secret.h"
#include "policy/plan/mounts.h"
#include "policy/settings/key_grant.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_IN_PROMPT = 20 };

const char *plan_access_name(enum access access)
{
    static const char *const names[] = {[ACCESS_READ_WRITE] = "read-write",
                                        [ACCESS_READ_ONLY] = "read-only",
                                        [ACCESS_HIDDEN] = "hidden"};
    return names[access];
}

/* Of the workspace and the grants: what they show, or what is held back in them. */
static struct strings shared_paths(struct arena *arena, const struct plan *plan, enum access access)
{
    struct strings paths = {0};
    EACH (mount, &plan->mounts) {
        const char *inside = path_below(mount->path, plan->settings->workspace.inside);
        bool is_granted =
            mounts_shows_host(mount) && strings_contain(&plan->notes->granted, mount->source);
        if (mount->access == access && mount->kind != MOUNT_LINK && !mount->copy_of &&
            !mount->is_pin && (is_granted || inside || mount->is_device))
            strings_add(
                arena, &paths,
                text_quote(arena, line_printable(arena, inside && *inside ? inside : mount->path)));
    }
    return paths;
}

static void add_list(struct arena *arena, struct buffer *text, const char *label,
                     struct strings list)
{
    if (list.count)
        buffer_format(text, "- %s: %s.\n", label, explain_some(arena, list, MAX_IN_PROMPT));
}

static struct strings values_of(struct arena *arena, const struct setting_list *settings)
{
    struct strings values = {0};
    EACH (setting, settings)
        strings_add(arena, &values, line_printable(arena, setting->value));
    return values;
}

static void add_network(struct arena *arena, struct buffer *text,
                        const struct network_settings *network)
{
    static const char *const modes[] = {
        [NETWORK_OFF] = "There is no network. Servers that you start on localhost work.",
        [NETWORK_NONE] = "There is no network. Servers that you start on localhost work.",
        [NETWORK_PROXIED] = "Of the network, only the allowed domains can be reached.",
        [NETWORK_LOCALHOST] = "Of the network, only the host's localhost services can be reached.",
        [NETWORK_FULL] = "The network is open."};
    buffer_format(text, "- %s\n", modes[network->mode]);
    if (network->mode == NETWORK_PROXIED) {
        add_list(arena, text, "Allowed domains", values_of(arena, &network->allow_domains));
        add_list(arena, text, "Denied domains", values_of(arena, &network->deny_domains));
        add_list(arena, text, "These hosts take only these requests",
                 values_of(arena, &network->requests));
        if (network->asks)
            buffer_add_text(text, "- A connection to another host waits for the user to run "
                                  "`qodersbx allow HOST`.\n");
    }
    struct strings ports = {0};
    EACH (port, &network->host_ports)
        strings_add(arena, &ports, arena_format(arena, "%u", port->inside));
    add_list(arena, text, "The host's ports on localhost", ports);
}

const char *plan_prompt(struct arena *arena, const struct plan *plan)
{
    static const char *const vcs_modes[] = {
        [VCS_READ_ONLY] =
            "is read-only: status, diff and log work; add and commit need --vcs writable",
        [VCS_HIDDEN] = "is hidden",
        [VCS_WRITABLE] =
            "is writable: commits work, but no hook or program can be set for the host"};
    const struct settings *settings = plan->settings;
    AUTO_BUFFER struct buffer text = {0};
    buffer_format(&text, "Shell commands run in a qodersbx sandbox. The workspace is %s.\n",
                  text_quote(arena, line_printable(arena, settings->workspace.inside)));
    add_list(arena, &text, "Writable", shared_paths(arena, plan, ACCESS_READ_WRITE));
    add_list(arena, &text, "Read-only", shared_paths(arena, plan, ACCESS_READ_ONLY));
    add_list(arena, &text, "Hidden", shared_paths(arena, plan, ACCESS_HIDDEN));
    buffer_format(&text,
                  "- %s are read-only. The user's other files are not visible.\n"
                  "- $HOME is private and is kept between runs; $TMPDIR is for scratch files.\n"
                  "- Version control %s.\n",
                  plan->target.root == ROOT_HOST ? "The system and the toolchains on PATH"
                                                 : "The container's own files",
                  workspace_is_task(settings) && settings->vcs != VCS_HIDDEN
                      ? "is writable"
                      : vcs_modes[settings->vcs]);
    if (workspace_is_task(settings))
        buffer_add_text(&text, "- The workspace is a private copy, without the project's secrets. "
                               "The user applies your changes later.\n");
    if (plan->target.is_remote)
        buffer_add_text(&text,
                        "- This is another machine, with a copy of the workspace and no other "
                        "path of the user's. What you write to a read-only path is dropped, "
                        "and $HOME lasts only as long as the sandbox.\n");
    if (plan->target.watchers_must_poll)
        buffer_add_text(&text, "- File watchers must poll: edits made outside raise no event.\n");
    add_network(arena, &text, &settings->network);
    add_list(arena, &text, "These variables hold stand-ins, which work as keys in HTTP headers",
             plan->keys);
    buffer_add_text(
        &text, "- Variables that hold secrets are removed. There is no sudo.\n"
               "Do not try to get around these limits. If one is in the way, tell the user, who "
               "can lift it with --allow-path, --read-path, --unhide, --allow-domain or -e.\n");
    return buffer_copy(arena, &text);
}

const char *explain_some(struct arena *arena, struct strings names, size_t most)
{
    size_t more = names.count - SMALLER(names.count, most);
    names.count -= more;
    const char *text = strings_join(arena, &names, ", ");
    return more ? arena_format(arena, "%s and %zu more", text, more) : text;
}

static const char *remedy_for(struct arena *arena, const char *flag, const char *path)
{
    if (!flag || strchr(flag, ' '))
        return flag;
    return arena_format(arena, "%s %s", flag, text_quote(arena, path));
}

static struct plan_answer why_descriptor(struct arena *arena, const struct plan *plan, uint64_t fd)
{
    EACH (passed, &plan->settings->pass_fds)
        if (strtoull(passed->value, NULL, 10) == fd)
            return (struct plan_answer){
                true, "passed", arena_format(arena, "asked for by %s", passed->origin), NULL};
    if (fd <= STDERR_FILENO)
        return (struct plan_answer){true, "passed", "it is a standard stream", NULL};
    return (struct plan_answer){false, "not passed", "a command gets only descriptors 0, 1 and 2",
                                arena_format(arena, "--pass-fd %ju", (uintmax_t)fd)};
}

struct plan_answer plan_why_path(struct arena *arena, const struct plan *plan, const char *path)
{
    const struct workspace *workspace = &plan->settings->workspace;
    const char *real = path_clean(arena, path);
    uint64_t fd;
    if (path_within(real, "/dev/fd") && units_read_count(path_name(real), &fd))
        return why_descriptor(arena, plan, fd);
    if (!path_within(real, PLAN_OWN_FOLDER))
        real = workspace_to_identity(
            arena, workspace, path_resolve(arena, workspace_to_files(arena, workspace, path)));
    const char *inside = workspace_to_inside(arena, workspace, real);
    EACH (denied, &plan->notes->denied)
        if (path_within(real, denied->value))
            return (struct plan_answer){false, "hidden", denied->origin, NULL};
    if (path_within(real, plan->notes->state) || path_within(real, plan->notes->sockets))
        return (struct plan_answer){false, "hidden",
                                    "the state of qodersbx, which no grant reveals", NULL};
    const struct mount *mount = plan_mount_of(plan, inside);
    /* A pin only repeats the mount that it lies in. */
    while (mount && mount->is_pin)
        mount = plan_mount_of(plan, path_parent(arena, mount->path));
    if (mount && mount->kind == MOUNT_SCRATCH &&
        (text_equal(real, mount->path) || access(real, F_OK) < 0))
        return (struct plan_answer){true, "read-write", mount->reason, NULL};
    if (!mount || mount->kind == MOUNT_SCRATCH) {
        const char *quoted = text_quote(arena, real);
        return (struct plan_answer){
            false, "not visible", "it lies outside the workspace and the granted paths",
            mounts_is_reserved(real)
                ? devices_remedy(arena, real)
                : arena_format(arena, "--read-path %s, or --allow-path %s", quoted, quoted)};
    }
    const char *reason = mount->reason;
    if (!text_equal(mount->path, inside))
        reason = arena_format(arena, "it lies in %s (%s)", mount->path, reason);
    if (mount->is_guard)
        real = path_rebase(arena, mount->path, workspace->inside, workspace->identity);
    return (struct plan_answer){mount->access != ACCESS_HIDDEN, plan_access_name(mount->access),
                                reason, remedy_for(arena, mount->remedy, real)};
}

static const char *asked_by(const struct settings *settings, const char *name)
{
    const char *origin = NULL;
    EACH (item, &settings->pass_env)
        if (text_equal(item->value, name))
            origin = item->origin;
    EACH (item, &settings->set_env)
        if (text_starts_with(item->value, name) && item->value[strlen(name)] == '=')
            origin = item->origin;
    return origin;
}

struct plan_answer plan_why_variable(struct arena *arena, const struct plan *plan, const char *name)
{
    const char *remedy = arena_format(arena, "-e %s", name);
    EACH (variable, &plan->notes->withheld)
        if (text_equal(variable->name, name))
            return (struct plan_answer){false, "removed", variable->reason, remedy};
    struct key_grants grants = key_grant_list(arena, &plan->settings->network.keys);
    EACH (grant, &grants)
        if (text_equal(grant->name, name))
            return (struct plan_answer){
                true, "a stand-in",
                arena_format(arena, "it is a key for %s (%s), and its value stays outside",
                             strings_join(arena, &grant->hosts, ", "), grant->origin),
                remedy};
    const char *origin = asked_by(plan->settings, name);
    const char *value = strings_lookup(&plan->environment, name);
    if (origin)
        return (struct plan_answer){true, "passed", arena_format(arena, "asked for by %s", origin),
                                    NULL};
    if (value && !text_equal(value, getenv(name)))
        return (struct plan_answer){true, "set", "the sandbox has a value of its own",
                                    arena_format(arena, "%s=VALUE", remedy)};
    if (!value && secret_has_name(name))
        return (struct plan_answer){false, "removed",
                                    "it is not set, and its name marks it as a secret", remedy};
    return (struct plan_answer){
        true, "passed",
        value ? "no rule removes it" : "it is not set, and no rule removes its name", NULL};
}
