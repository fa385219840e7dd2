#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/plan/draft.h"
#include "policy/settings/agent_setup.h"
#include "run/remote/courier_call.h"
#include "run/remote/packing.h"
#include "run/remote/travel.h"

#include <fcntl.h>
#include <string.h>

enum { NAMED = 5 };

static const char *find_impossible(const struct plan *plan)
{
    const struct settings *settings = plan->settings;
    if (plan->target.root == ROOT_HOST)
        return "--image host is this machine's programs; name another image";
    if (settings->devices.count || settings->gpus.value)
        return "--device and --gpus pass this machine's devices";
    if (settings->network.proxy_command)
        return "a proxy command cannot run beside it";
    return settings->vcs == VCS_WRITABLE && !workspace_is_copy(&settings->workspace)
               ? "its commits come back only into a task; use --task in place of --vcs writable"
               : NULL;
}

bool travel_admit(const struct plan *plan, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings absent = {0};
    if (find_impossible(plan))
        return error_set(error, "the sandbox is on another machine, and %s", find_impossible(plan));
    EACH (path, &plan->notes->granted)
        if (!workspace_relative(&plan->settings->workspace, *path))
            strings_add_once(&arena, &absent, *path);
    if (absent.count)
        event_warning("the other machine gets only the workspace, and not %s",
                      explain_some(&arena, absent, NAMED));
    return true;
}

struct furnishing {
    struct arena arena;
    struct courier_call call;
    const struct plan *plan;
    struct map folders;
    struct error *error;
};

static bool put_folder(struct furnishing *to, const char *path)
{
    return !*path || !map_add(&to->arena, &to->folders, path) ||
           (put_folder(to, listing_parent(&to->arena, path)) &&
            parcel_put(&to->call.parcel,
                       &(struct parcel_entry){.kind = PARCEL_FOLDER, .path = path, .mode = 0755},
                       -1, NULL, to->error));
}

/* With -1, the text. */
static bool put_file(struct furnishing *to, const char *path, int fd, const char *text,
                     size_t length)
{
    struct stat status = {.st_mode = 0644};
    if (fd >= 0)
        fstat(fd, &status);
    return put_folder(to, listing_parent(&to->arena, path)) &&
           parcel_put(
               &to->call.parcel,
               &(struct parcel_entry){.kind = PARCEL_FILE, .path = path, .mode = status.st_mode},
               fd, &(struct buffer){.bytes = (char *)text, .length = length}, to->error);
}

static bool put_tree(struct furnishing *to, const struct mount *mount, const char *path)
{
    AUTO_PACKING struct packing packing = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    if (!packing_list(&to->arena, to->plan, mount->source, mount->path, &packing, to->error))
        return false;
    for (size_t i = 1; i < packing.listing.count; i++)
        if (!packing_put(&packing, &to->call.parcel, path, packing.listing.items[i], &bytes,
                         to->error))
            return false;
    return true;
}

/* The private home and the logins are this machine's, and start empty. */
static bool put_mount(struct furnishing *to, const struct mount *mount, const char *path)
{
    if (mount->is_folder)
        return put_folder(to, path) &&
               (mount->kind != MOUNT_BIND || mount->access != ACCESS_READ_ONLY ||
                put_tree(to, mount, path));
    if (mount->content)
        return put_file(to, path, -1, mount->content, strlen(mount->content));
    const struct agent_setup *agent = to->plan->settings->agent;
    if (agent && text_equal(mount->source, agent->hook_program))
        return parcel_put(
            &to->call.parcel,
            &(struct parcel_entry){.kind = PARCEL_LINK, .path = path, .target = PLAN_FAR_INIT}, -1,
            NULL, to->error);
    AUTO_CLOSE int fd = mount->access == ACCESS_HIDDEN
                            ? -1
                            : file_open_no_links(AT_FDCWD, mount->source, O_RDONLY | O_NONBLOCK);
    return fd < 0 || put_file(to, path, fd, NULL, 0);
}

static bool put_all(struct furnishing *to)
{
    EACH (mount, &to->plan->mounts) {
        const char *path = path_below(mount->path, PLAN_OWN_FOLDER);
        if (path && !mount->is_pin && !put_mount(to, mount, path))
            return false;
    }
    EACH (entry, &to->plan->notes->home_entries)
        if (entry->content &&
            !put_file(to, path_join(&to->arena, path_name(PLAN_HOME), entry->name), -1,
                      entry->content, entry->length))
            return false;
    return parcel_put(&to->call.parcel, &(struct parcel_entry){0}, -1, NULL, to->error);
}

bool travel_furnish(struct peer *peer, const struct plan *plan, struct error *error)
{
    struct furnishing to = {.plan = plan, .error = error};
    struct strings words = {0};
    STRINGS_ADD(&to.arena, &words, COURIER_FURNISH, PLAN_OWN_FOLDER);
    bool is_done = courier_call_start(&to.call, peer, plan, &words, error) &&
                   courier_call_finish(&to.call, put_all(&to), error);
    arena_free(&to.arena);
    return is_done;
}
