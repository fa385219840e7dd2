#include "runtimes/lxc/sources.h"

#include "base/process.h"
#include "guest/confine/new_root.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* In memory that a helper process shares. */
struct harvest {
    bool is_whole;
    struct error error;
    size_t count;
    int trees[];
};

static void copy_all(const struct plan *plan, struct harvest *harvest)
{
    EACH (mount, &plan->mounts) {
        if (mount->kind != MOUNT_BIND)
            continue;
        int tree = new_root_copy_source(mount, &harvest->error);
        if (tree < 0)
            return;
        harvest->trees[harvest->count++] = tree;
    }
    harvest->is_whole = true;
}

/* An ordinary user may copy mounts in namespaces of their own. The copies outlive those, in the
 * table of descriptors that the helper shares with us. */
static void copy_in_helper(const struct plan *plan, struct harvest *harvest)
{
    pid_t helper = process_clone(CLONE_FILES | CLONE_NEWUSER | CLONE_NEWNS);
    if (helper == 0) {
        copy_all(plan, harvest);
        _exit(0);
    }
    if (helper > 0)
        waitpid(helper, NULL, 0);
}

bool sources_copy(struct arena *arena, const struct plan *plan, struct sources *sources,
                  struct error *error)
{
    size_t size = sizeof(struct harvest) + plan->mounts.count * sizeof(int);
    struct harvest *harvest =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (harvest == MAP_FAILED)
        return error_errno(error, "cannot map memory");
    harvest->error.code = EPERM;
    (geteuid() == 0 ? copy_all : copy_in_helper)(plan, harvest);
    *sources = (struct sources){0};
    for (size_t i = 0; i < harvest->count; i++)
        PUSH(arena, sources, harvest->trees[i]);
    bool lacks_right =
        !harvest->count && (harvest->error.code == EPERM || harvest->error.code == EACCES);
    bool is_usable = harvest->is_whole || lacks_right;
    if (!harvest->is_whole)
        sources_close(sources);
    *error = harvest->error;
    munmap(harvest, size);
    return is_usable;
}

void sources_close(struct sources *sources)
{
    EACH (tree, sources)
        fd_close(tree);
    sources->count = 0;
}
