#include "run/sandbox/nesting.h"

#include "base/file.h"
#include "base/process.h"
#include "runtimes/runtime.h"

#include <fnmatch.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/utsname.h>
#include <sys/wait.h>

enum { NAME_DIGITS = 12 };

static const char *const marks[] = {
    "/.dockerenv",       "/run/.containerenv", "/.flatpak-info",        "/dev/.lxc",
    "/dev/.lxc-boot-id", "/dev/lxd",           "/run/systemd/container"};

static bool file_holds(struct arena *arena, const char *path, const char *text)
{
    const char *content = file_read(arena, path, (size_t)64 * 1024, NULL);
    return content && strstr(content, text);
}

static bool is_in_container(struct arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (access(marks[i], F_OK) == 0)
            return true;
    const char *id_map = file_read(arena, "/proc/self/uid_map", (size_t)64 * 1024, NULL);
    return (id_map && !strstr(id_map, " 4294967295")) || text_from_environment("container") ||
           text_from_environment("KUBERNETES_SERVICE_HOST") ||
           file_holds(arena, "/proc/self/status", "\nSeccomp:\t2") ||
           file_holds(arena, "/proc/self/cgroup", "/lxc.payload") ||
           file_holds(arena, "/proc/self/cgroup", "/docker/");
}

/* The value is the container's name, which is also its host name: qoder-sandbox under LXC, and
 * under an engine IMAGE-XXXXXXXXXXXX, as in Gemini CLI, whose sandbox Qoder CLI's follows. */
static bool names_agents_container(const char *value)
{
    struct utsname system;
    const char *dash = strrchr(value, '-');
    bool has_digits = dash && strlen(dash + 1) == NAME_DIGITS &&
                      strspn(dash + 1, "0123456789abcdef") == NAME_DIGITS;
    return (has_digits || fnmatch("qoder*-sandbox*", value, 0) == 0) && uname(&system) == 0 &&
           text_equal(system.nodename, value);
}

/* Not a lack of memory or of processes, which passes. */
static bool is_refusal(void)
{
    return errno == EPERM || errno == EACCES || errno == EINVAL || errno == ENOSYS ||
           errno == ENOSPC;
}

/* native and bwrap both need these, and a /proc of their own. */
static bool refuses_namespaces(void)
{
    pid_t child = process_clone(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID);
    if (child == 0)
        _exit(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0 &&
              is_refusal());
    if (child < 0)
        return is_refusal();
    int status = 0;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status);
}

/* Asks the machine, and makes no real start: that can fail for what a command left in the
 * workspace, which must not earn the next one a run with no sandbox. */
static bool none_can_start(struct arena *arena, const struct settings *settings)
{
    if (!refuses_namespaces())
        return false;
    for (const struct runtime *const *each = runtime_list; *each; each++) {
        struct probe probe = {0};
        if ((*each)->root != ROOT_HOST)
            (*each)->probe(arena, settings, &probe);
        if (probe.state == PROBE_PRESENT)
            return false;
    }
    return true;
}

const char *nesting_reason(struct arena *arena, const struct settings *settings)
{
    static const char is_inside[] = "SANDBOX is set and this is a sandbox already: the command "
                                    "runs directly, and no further limits apply";
    const char *value = text_from_environment("SANDBOX");
    if (!value)
        return NULL;
    if (access(PLAN_POLICY, F_OK) == 0)
        return is_inside;
    if (settings->enforced || !is_in_container(arena))
        return NULL;
    if (names_agents_container(value))
        return is_inside;
    if (settings->unattended || !none_can_start(arena, settings))
        return NULL;
    return "SANDBOX is set, and no sandbox can start in this container: the command runs "
           "directly, and can read and change all that you can; `qodersbx doctor` says why";
}
