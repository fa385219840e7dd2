#include "runtimes/lxc/lxd.h"

#include "base/file.h"
#include "base/mount_table.h"
#include "base/path.h"
#include "base/stalled.h"
#include "base/state.h"
#include "guest/init/init.h"
#include "runtimes/child/child.h"
#include "runtimes/container/remover.h"
#include "runtimes/lxc/lxd_direct.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

/* The devices all stand in one argument, of which the kernel takes 128 KiB. */
enum { MOST_DEVICES = 200, LATE_CHANGE_MS = 2000 };

struct stage {
    struct arena *arena;
    const struct lxd_client *client;
    const char *name;   /* starts its devices' names */
    const char *folder; /* on the host: the mount points, and the root plan */
    const char *inside; /* where the container has that folder */
    bool shifts_ids;
    bool is_direct;      /* see lxd_direct.h */
    struct strings tops; /* the sources that lie in no other; top N is at `inside`/N */
    struct json *devices;
    size_t device_count;
};

static bool check_container(const struct lxd_client *client, const struct plan *plan,
                            struct error *error)
{
    const char *command = path_name(client->program);
    const char *status = json_get_text(client->instance, "status");
    const char *limit = runtime_refused_flag(&plan->settings->limits, 0);
    if (!text_equal(json_get_text(client->instance, "type"), "container"))
        return error_set(error, "%s is a virtual machine of %s; name a container", client->name,
                         client->product);
    if (!text_equal(status, "Running"))
        return error_set(error, "the %s container %s is %s; start it with `%s start %s`",
                         client->product, client->name,
                         text_equal(status, "Frozen") ? "frozen" : "stopped", command,
                         client->name);
    if (plan->settings->devices.count || plan->settings->gpus.value)
        return error_set(error, "lxc cannot bring %s into a container of %s; use another backend",
                         plan->settings->gpus.value ? "--gpus" : "--device", client->product);
    return !limit || error_set(error,
                               "lxc cannot enforce %s in a container of %s; leave it out, and "
                               "limit the whole container with `%s config set`",
                               limit, client->product, command);
}

/* The command has the caller's ids. Where the container maps those to others, the sources are
 * mounted with that map undone, so that the caller's files are the command's. */
static bool settle_ids(struct stage *stage, struct setup *setup, struct error *error)
{
    const struct lxd_client *client = stage->client;
    int64_t uid = lxd_client_host_id(client, true, setup->uid);
    int64_t gid = lxd_client_host_id(client, false, setup->gid);
    if (uid < 0 || gid < 0)
        return error_set(error,
                         "the %s container %s has no user %u with group %u; give it a larger range "
                         "of ids (security.idmap.size), and restart it",
                         client->product, client->name, setup->uid, setup->gid);
    stage->shifts_ids = uid != setup->uid || gid != setup->gid;
    stage->is_direct = stage->shifts_ids && geteuid() == 0;
    size_t kept = 0;
    EACH (group, &setup->groups) {
        int64_t outside = lxd_client_host_id(client, false, *group);
        if (stage->shifts_ids ? outside >= 0 : outside == *group)
            setup->groups.items[kept++] = *group;
    }
    setup->groups.count = kept;
    setup->switches_ids = true;
    return true;
}

/* Our own files are many, and lie in one folder. */
static void find_tops(struct stage *stage, const struct root_plan *root_plan, const char *init)
{
    struct strings sources = {0};
    strings_add(stage->arena, &sources, path_parent(stage->arena, init));
    EACH (each, &root_plan->mounts)
        if (each->mount.kind == MOUNT_BIND)
            strings_add(stage->arena, &sources, each->mount.source);
    strings_sort(&sources);
    EACH (source, &sources)
        if (stage->tops.count <= MOST_DEVICES && !path_within_any(*source, &stage->tops))
            strings_add(stage->arena, &stage->tops, *source);
}

/* NULL for a path of the host's that is in no top. */
static const char *staged_path(const struct stage *stage, const char *path)
{
    for (size_t i = 0; i < stage->tops.count; i++)
        if (path_within(path, stage->tops.items[i]))
            return path_rebase(stage->arena, path, stage->tops.items[i],
                               arena_format(stage->arena, "%s/%zu", stage->inside, i));
    return NULL;
}

static bool holds_writable(const struct root_plan *root_plan, const char *source)
{
    EACH (each, &root_plan->mounts)
        if (each->mount.kind == MOUNT_BIND && each->mount.access == ACCESS_READ_WRITE &&
            (path_within(each->mount.source, source) || path_within(source, each->mount.source)))
            return true;
    return false;
}

static bool put_device(struct stage *stage, const char *source, const char *path, bool is_writable,
                       struct error *error)
{
    struct arena *arena = stage->arena;
    if (!text_is_utf8(source))
        return error_set(error, "%s cannot mount %s, since the name is not UTF-8; rename it",
                         stage->client->product, source);
    if (stage->device_count == MOST_DEVICES)
        return error_set(error,
                         "%s takes at most %d separate paths; grant a folder that holds them",
                         stage->client->product, MOST_DEVICES);
    const char *name = arena_format(arena, "%s-%zu", stage->name, stage->device_count++);
    struct json *device = json_put_object(arena, stage->devices, name);
    json_put_text(arena, device, "type", "disk");
    json_put_text(arena, device, "source", source);
    json_put_text(arena, device, "path", path);
    json_put_text(arena, device, "readonly", is_writable ? "false" : "true");
    json_put_text(arena, device, "shift", stage->shifts_ids ? "true" : "false");
    /* One that a power cut leaves behind must not keep the container from starting. */
    json_put_text(arena, device, "required", "false");
    return true;
}

/* Ids are shifted for one mount at a time, so each that lies in a top is a device too. */
static bool put_devices(struct stage *stage, const struct root_plan *root_plan, struct error *error)
{
    struct strings sources = {0};
    struct mount_table table;
    if (!mount_table_read(stage->arena, &table, error))
        return false;
    strings_add_all(stage->arena, &sources, &stage->tops);
    EACH (mount, &table)
        if (path_within_any(mount->point, &stage->tops) && !stalled_at(mount->point) &&
            text_equal(path_real(stage->arena, mount->point), mount->point))
            strings_add_once(stage->arena, &sources, mount->point);
    stage->devices = json_new(stage->arena, JSON_OBJECT);
    bool fits = put_device(stage, stage->folder, stage->inside, false, error);
    EACH (source, &sources)
        fits = fits && put_device(stage, *source, staged_path(stage, *source),
                                  holds_writable(root_plan, *source), error);
    return fits;
}

/* With mode 0 on a read-only mount, it is closed even to the container's user with our id. */
static bool make_folder(const struct stage *stage, struct root_plan *root_plan, struct error *error)
{
    struct arena *arena = stage->arena;
    if (!state_make_folder(stage->folder, error))
        return false;
    for (size_t i = 0; i < stage->tops.count; i++) {
        const char *point = arena_format(arena, "%s/%zu", stage->folder, i);
        struct stat status;
        if (stat(stage->tops.items[i], &status) < 0 ||
            (S_ISDIR(status.st_mode) ? mkdir(point, 0700) : mknod(point, S_IFREG | 0600, 0)) < 0)
            return error_errno(error, "cannot prepare to mount %s", stage->tops.items[i]);
    }
    EACH (each, &root_plan->mounts)
        if (each->mount.kind == MOUNT_BIND)
            each->mount.source = staged_path(stage, each->mount.source);
    AUTO_BUFFER struct buffer bytes = {0};
    root_plan_write(root_plan, &bytes);
    return file_replace(path_join(arena, stage->folder, "plan"), bytes.bytes, bytes.length, 0600,
                        error) &&
           (chmod(stage->folder, 0) == 0 || error_errno(error, "cannot close %s", stage->folder));
}

/* Changes that overlap would undo each other. */
static int lock_stage(const struct stage *stage, struct error *error)
{
    return state_lock_folder(path_parent(stage->arena, stage->folder), error);
}

static bool unmount_sources(const struct stage *stage, struct error *error)
{
    return (stage->is_direct ? lxd_direct_unmount(stage->client, stage->inside, error)
                             : lxd_client_remove_devices(stage->client, stage->name, error)) ||
           error_wrap(error, "cannot take %s out of the container %s", stage->inside,
                      stage->client->name);
}

static bool clear_stage(const struct stage *stage, struct error *error)
{
    return unmount_sources(stage, error) && file_remove_tree(AT_FDCWD, stage->folder, error);
}

/* It holds the lock. Twice, since the devices may still have been on their way. */
static void clear_if_orphaned(void *stage)
{
    struct error error;
    if (remover_await_owner())
        return;
    clear_stage(stage, &error);
    poll(NULL, 0, LATE_CHANGE_MS);
    clear_stage(stage, &error);
}

static bool mount_sources(const struct stage *stage, const struct setup *setup, struct error *error)
{
    const struct lxd_client *client = stage->client;
    if (stage->is_direct ? lxd_direct_mount(client, stage->devices, error)
                         : lxd_client_add_devices(client, stage->devices, error))
        return true;
    error_wrap(error, "cannot bring your folders into the %s container %s", client->product,
               client->name);
    if (stage->is_direct)
        return error_hint(error, "each must be on a file system that has those, such as ext4");
    if (!stage->shifts_ids)
        return false;
    const char *command = path_name(client->program);
    return error_hint(error,
                      "it needs no idmapped mounts if it has your own ids:\n"
                      "echo root:%u:1 | sudo tee -a /etc/subuid\n"
                      "echo root:%u:1 | sudo tee -a /etc/subgid\n"
                      "printf 'uid %u %u\\ngid %u %u' | %s config set %s raw.idmap -\n"
                      "%s restart %s",
                      setup->uid, setup->gid, setup->uid, setup->uid, setup->gid, setup->gid,
                      command, client->name, command, client->name);
}

static bool enter(const struct stage *stage, const char *init, struct instance *instance,
                  struct error *error)
{
    struct arena *arena = stage->arena;
    const struct lxd_client *client = stage->client;
    struct strings words = {0};
    STRINGS_ADD(arena, &words, client->program, "exec", "--force-noninteractive", "--cwd=/",
                lxd_client_operand(arena, client), "--", staged_path(stage, init),
                INIT_ENTER_OPTION, path_join(arena, stage->inside, "plan"));
    struct process_options options = {.arguments = words.items, .dies_with_us = true};
    if (!child_start_program(instance, &options, error))
        return false;
    if (child_await_init(instance)) {
        child_finish_relayed(instance);
        return true;
    }
    const char *said = child_abandon_with_words(instance);
    return error_set(error, "cannot enter the %s container %s: %s; check it with `%s exec %s true`",
                     client->product, client->name, said, path_name(client->program), client->name);
}

static bool stage_and_enter(struct stage *stage, struct root_plan *root_plan, const char *init,
                            struct instance *instance, struct error *error)
{
    AUTO_CLOSE int lock = lock_stage(stage, error);
    AUTO_CLOSE int remover =
        lock < 0 ? -1 : remover_start(clear_if_orphaned, stage, &lock, 1, error);
    if (remover < 0)
        return false;
    /* A start that was cut off, as by a power cut, has left its folder and maybe its devices. */
    bool entered = (access(stage->folder, F_OK) < 0 || clear_stage(stage, error)) &&
                   make_folder(stage, root_plan, error) &&
                   mount_sources(stage, &instance->setup, error) &&
                   enter(stage, init, instance, error);
    struct error later;
    if (clear_stage(stage, entered ? error : &later)) {
        remover_tell(remover, 'c');
        return entered;
    }
    if (entered)
        child_abandon(instance);
    return false;
}

bool lxd_start(const struct lxd_client *client, struct root_plan *root_plan,
               struct instance *instance, struct error *error)
{
    struct arena *arena = instance->arena;
    const char *state = state_folder(arena);
    struct stage stage = {.arena = arena,
                          .client = client,
                          .name =
                              arena_format(arena, "qodersbx-%s", state_workspace_id(arena, state)),
                          .folder = arena_format(arena, "%s/lxd/%s", state, client->name)};
    stage.inside = arena_format(arena, "/dev/.%s", stage.name);
    const char *init = runtime_init_path(arena, error);
    if (!init || !check_container(client, instance->plan, error) ||
        !settle_ids(&stage, &instance->setup, error))
        return false;
    find_tops(&stage, root_plan, init);
    return put_devices(&stage, root_plan, error) &&
           stage_and_enter(&stage, root_plan, init, instance, error);
}
