#include "runtimes/child/cgroup.h"

#include "base/file.h"
#include "base/path.h"
#include "runtimes/container/remover.h"
#include "runtimes/runtime.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#define TOP "/sys/fs/cgroup"

enum { FILE_LIMIT = 64 * 1024, PERIOD_US = 100000, REMOVE_TRIES = 500, REMOVE_PAUSE_MS = 20 };

static const struct controller {
    unsigned limit;
    const char *name;
    const char *flag;
} controllers[] = {
    {ENFORCES_MEMORY, "memory", "--memory"},
    {ENFORCES_CPUS, "cpu", "--cpus"},
    {ENFORCES_PIDS, "pids", "--pids"},
};

struct group {
    const struct controller *controller;
    const char *path;
    bool is_unified; /* version 2 */
};

static bool lists(struct arena *arena, const char *list, const char *name)
{
    struct strings names = text_split(arena, list ? list : "", ", \n");
    return strings_contain(&names, name);
}

static bool may_enter(struct arena *arena, const char *folder)
{
    return access(folder, W_OK) == 0 && access(path_join(arena, folder, "cgroup.procs"), W_OK) == 0;
}

/* In version 2 a group with processes hands no controller down, so the place is further up. */
static const char *nearest_that_delegates(struct arena *arena, const char *folder, const char *name)
{
    for (; path_within(folder, TOP); folder = path_parent(arena, folder)) {
        const char *path = path_join(arena, folder, "cgroup.subtree_control");
        if (lists(arena, file_read(arena, path, FILE_LIMIT, NULL), name) &&
            may_enter(arena, folder))
            return folder;
    }
    return NULL;
}

/* Sets the path of the folder in which a group for `process` can be made, or NULL. */
static void find_parent(struct arena *arena, pid_t process, struct group *group)
{
    const char *name = group->controller->name;
    const char *text =
        file_read(arena, arena_format(arena, "/proc/%d/cgroup", process), FILE_LIMIT, NULL);
    struct strings lines = text_split(arena, text ? text : "", "\n");
    group->path = NULL;
    EACH (line, &lines) {
        const char *names = strchr(*line, ':');
        const char *path = names ? strchr(++names, ':') : NULL;
        if (!path)
            continue;
        names = arena_copy_bytes(arena, names, (size_t)(path - names));
        const char *own = path_clean(arena, arena_format(arena, TOP "/%s%s", names, path + 1));
        if (lists(arena, names, name)) {
            *group = (struct group){group->controller, may_enter(arena, own) ? own : NULL, false};
            return;
        }
        if (!*names)
            *group =
                (struct group){group->controller, nearest_that_delegates(arena, own, name), true};
    }
}

unsigned cgroup_enforceable(struct arena *arena, const struct limits *limits)
{
    unsigned enforceable = 0;
    for (size_t i = 0; i < COUNT_OF(controllers); i++) {
        struct group group = {.controller = &controllers[i]};
        if (runtime_limits_asked(limits) & controllers[i].limit)
            find_parent(arena, getpid(), &group);
        enforceable |= group.path ? controllers[i].limit : 0;
    }
    return enforceable;
}

static bool set(struct arena *arena, const struct group *group, const char *file, uint64_t value)
{
    return file_write_text(path_join(arena, group->path, file),
                           arena_format(arena, "%" PRIu64, value));
}

/* Swap must not become a way around the limit. Its files are absent where it is not counted. */
static bool set_memory(struct arena *arena, const struct group *group, uint64_t bytes)
{
    if (group->is_unified)
        return set(arena, group, "memory.max", bytes) &&
               (set(arena, group, "memory.swap.max", 0) || errno == ENOENT);
    return set(arena, group, "memory.limit_in_bytes", bytes) &&
           (set(arena, group, "memory.memsw.limit_in_bytes", bytes) ||
            set(arena, group, "memory.swappiness", 0));
}

static bool set_limit(struct arena *arena, const struct group *group, const struct limits *limits)
{
    if (group->controller->limit == ENFORCES_MEMORY)
        return set_memory(arena, group, limits->memory_bytes);
    if (group->controller->limit == ENFORCES_PIDS)
        return set(arena, group, "pids.max", (uint64_t)limits->pids + 1); /* init is one more */
    return set(arena, group, group->is_unified ? "cpu.max" : "cpu.cfs_quota_us",
               (uint64_t)limits->milli_cpus * PERIOD_US / 1000);
}

static void remove_when_empty(void *context)
{
    const struct strings *paths = context;
    remover_await_owner();
    EACH (path, paths)
        for (int try = 0; try < REMOVE_TRIES && rmdir(*path) < 0 && errno == EBUSY; try++)
            poll(NULL, 0, REMOVE_PAUSE_MS);
}

int cgroup_confine(struct arena *arena, const char *name, pid_t process,
                   const struct limits *limits, unsigned wanted, struct error *error)
{
    VECTOR(struct group) groups = {0};
    struct strings paths = {0};
    const char *unified = NULL; /* a process is in one such group, whatever the controllers */
    for (size_t i = 0; i < COUNT_OF(controllers); i++) {
        struct group group = {.controller = &controllers[i]};
        if (!(wanted & controllers[i].limit))
            continue;
        find_parent(arena, process, &group);
        if (!group.path) {
            error_set(error, "cannot enforce %s: no control group may be made here",
                      controllers[i].flag);
            return -1;
        }
        group.path = path_join(arena, group.path, name);
        if (group.is_unified && (!unified || strlen(group.path) < strlen(unified)))
            unified = group.path;
        PUSH(arena, &groups, group);
    }
    EACH (group, &groups) {
        group->path = group->is_unified && unified ? unified : group->path;
        strings_add_once(arena, &paths, group->path);
    }
    AUTO_CLOSE int lifeline = remover_start(remove_when_empty, &paths, NULL, 0, error);
    EACH (group, &groups) {
        if (lifeline < 0)
            break;
        if ((mkdir(group->path, 0755) < 0 && errno != EEXIST) || !set_limit(arena, group, limits) ||
            !set(arena, group, "cgroup.procs", (uint64_t)process)) {
            error_errno(error, "cannot enforce %s in %s", group->controller->flag, group->path);
            return -1;
        }
    }
    return fd_take(&lifeline);
}
