#include "guest/init/enter.h"

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "guest/confine/interfaces.h"
#include "guest/confine/root_copy.h"
#include "guest/confine/root_plan.h"
#include "guest/init/init.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { FILE_LIMIT = 64 * 1024 * 1024 };

/* /run holds the sockets of the container's services. */
static const char *const replaced[] = {"/proc", "/sys", "/dev", "/run"};
static const char *const rewritten[] = {"/etc/passwd", "/etc/group", "/etc/resolv.conf"};

static bool read_root_plan(struct arena *arena, const char *path, struct root_plan *plan,
                           struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : ROOT_PLAN_FD;
    bool was_read = file_read_fd(fd, FILE_LIMIT, &bytes);
    struct wire wire = {.next = (const unsigned char *)bytes.bytes, .left = bytes.length};
    return (was_read && root_plan_read(arena, &wire, plan)) ||
           error_set(error, "the plan did not reach the container");
}

/* Each line of a map is: first id inside, first id outside, count. */
static bool maps_to_itself(struct arena *arena, const char *path, unsigned long id)
{
    char *next = file_read(arena, path, FILE_LIMIT, NULL);
    for (unsigned long count = 1; next && count;) {
        unsigned long inside = strtoul(next, &next, 10);
        unsigned long outside = strtoul(next, &next, 10);
        count = strtoul(next, &next, 10);
        if (inside == outside && id >= inside && id - inside < count)
            return true;
    }
    return !next;
}

static bool check_ids(struct arena *arena, const struct root_plan *plan, struct error *error)
{
    if (maps_to_itself(arena, "/proc/self/uid_map", plan->uid) &&
        maps_to_itself(arena, "/proc/self/gid_map", plan->gid))
        return true;
    return error_set(
        error,
        "the container does not know your ids, so your files would not be yours in it; "
        "make room for these lines in its config, and restart it:\nlxc.idmap = u %u %u "
        "1\nlxc.idmap = g %u %u 1",
        plan->uid, plan->uid, plan->gid, plan->gid);
}

/* As in fstab. */
static const char *escape(struct arena *arena, const char *path)
{
    AUTO_BUFFER struct buffer escaped = {0};
    for (; *path; path++)
        buffer_format(&escaped, strchr(" \t\n\\", *path) ? "\\%03o" : "%c", *path);
    return buffer_copy(arena, &escaped);
}

/* Without trees from the host, each source must be in the container already, at its own path. */
static bool check_sources(struct arena *arena, const struct root_plan *plan, struct error *error)
{
    struct strings missing = {0};
    struct strings lines = {0};
    EACH (each, &plan->mounts) {
        struct stat status;
        const char *source = each->mount.source;
        if (each->mount.kind != MOUNT_BIND || path_within_any(source, &missing) ||
            (stat(source, &status) == 0 && status.st_dev == each->source_device &&
             status.st_ino == each->source_inode))
            continue;
        bool is_ours = path_within(source, plan->state_folder);
        strings_add(arena, &missing, is_ours ? plan->state_folder : source);
        const char *path = escape(arena, missing.items[missing.count - 1]);
        strings_add(arena, &lines,
                    arena_format(arena, "lxc.mount.entry = %s %s none rbind,create=%s 0 0", path,
                                 path + 1, is_ours || each->mount.is_folder ? "dir" : "file"));
    }
    return !lines.count ||
           error_set(error,
                     "you lack the right to bring folders into the container; add these "
                     "lines to its config, and restart it:\n%s",
                     strings_join(arena, &lines, "\n"));
}

static bool add_accounts(struct new_root *root, const char *path, const char *own_lines,
                         struct error *error)
{
    const char *theirs = file_read(root->arena, path, FILE_LIMIT, NULL);
    /* The first line for an id or a name is the one that counts. */
    return new_root_write(
        root, path, arena_format(root->arena, "%s%s", own_lines, theirs ? theirs : ""), error);
}

/* It is often a link into /run. */
static bool add_resolver(struct new_root *root, bool shares_network, struct error *error)
{
    const char *text = shares_network ? file_read(root->arena, "/etc/resolv.conf", FILE_LIMIT, NULL)
                                      : PLAN_RESOLVER;
    return !text || new_root_write(root, "/etc/resolv.conf", text, error);
}

static bool build_root(struct arena *arena, const struct root_plan *plan, struct error *error)
{
    struct strings taken = {0};
    for (size_t i = 0; i < COUNT_OF(replaced); i++)
        strings_add(arena, &taken, replaced[i]);
    EACH (each, &plan->mounts)
        strings_add(arena, &taken, each->mount.path);
    /* These are mounted over where they are plain files, which spares rebuilding /etc. */
    for (size_t i = 0; i < COUNT_OF(rewritten); i++) {
        struct stat status;
        if (lstat(rewritten[i], &status) < 0 || !S_ISREG(status.st_mode))
            strings_add(arena, &taken, rewritten[i]);
    }
    struct new_root root;
    if (!new_root_begin(arena, &root, error) || !root_copy_root(&root, &taken, error) ||
        !add_accounts(&root, "/etc/passwd", plan->passwd, error) ||
        !add_accounts(&root, "/etc/group", plan->group, error) ||
        !add_resolver(&root, plan->shares_network, error) ||
        !new_root_add_kernel_folders(&root, error))
        return false;
    return root_plan_mount_all(plan, &root, error) && new_root_enter(&root, error);
}

static _Noreturn void become_init(struct arena *arena, const struct root_plan *plan, bool is_direct)
{
    struct error error;
    umask(0);
    setsid();
    if (!new_root_make_private(&error) ||
        !(plan->shares_network || interfaces_prepare_own(true, &error)) ||
        !build_root(arena, plan, &error))
        init_fail(&error);
    process_close_from(ROOT_PLAN_INIT_FD);
    process_wipe_environment(); /* LXD passes the container's own variables */
    process_set_title("qodersbx-init");
    init_serve(is_direct);
}

void enter_container(const char *staged_plan)
{
    struct arena arena = {0};
    struct root_plan plan;
    struct error error;
    if (!read_root_plan(&arena, staged_plan, &plan, &error))
        init_fail(&error);
    if (!staged_plan && !(check_ids(&arena, &plan, &error) &&
                          (plan.has_trees || check_sources(&arena, &plan, &error))))
        init_fail(&error);
    const char *nesting = staged_plan ? "security.nesting=true" : "lxc.apparmor.allow_nesting = 1";
    pid_t init = process_clone(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS |
                               CLONE_NEWCGROUP | (plan.shares_network ? 0 : CLONE_NEWNET));
    if (init == 0)
        become_init(&arena, &plan, !staged_plan);
    if (init < 0) {
        error_errno(&error, "cannot create namespaces in the container");
        error_hint(&error, "it must keep CAP_SYS_ADMIN, and under AppArmor needs %s", nesting);
        init_fail(&error);
    }
    /* The container's own init may never reap, so this process stays to do it. */
    process_close_from(STDIN_FILENO);
    waitpid(init, NULL, 0);
    _exit(0);
}
