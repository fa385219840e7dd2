#include "guest/init/child_exec.h"

#include "base/line.h"
#include "base/process.h"
#include "guest/confine/harden.h"
#include "guest/init/prepare.h"
#include "guest/init/region.h"
#include "policy/plan/plan.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define DEFAULT_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* The message must fit in a new pipe, since init may be waiting for us and cannot empty it. */
void child_exec_fail(int status, const char *format, ...)
{
    char line[PIPE_BUF]; /* the heap may be init's, and would keep it for good */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    line_write(STDERR_FILENO, true, line);
    _exit(status);
}

void child_exec_user(const struct setup *setup)
{
    struct error error;
    if (!setup->switches_ids)
        return;
    if (setgroups(setup->groups.count, setup->groups.items) < 0 ||
        setresgid(setup->gid, setup->gid, setup->gid) < 0 ||
        setresuid(setup->uid, setup->uid, setup->uid) < 0)
        child_exec_fail(STATUS_FAILED, "cannot take the ids %u:%u in the sandbox: %s", setup->uid,
                        setup->gid, strerror(errno));
    if (!harden_capabilities(NULL, 0, &error))
        child_exec_fail(STATUS_FAILED, "%s", error.text);
}

static struct rlimit own_limits[RLIM_NLIMITS];

void child_exec_note_limits(void)
{
    process_read_limits(own_limits);
    getrlimit(RLIMIT_NOFILE, &own_limits[RLIMIT_NOFILE]);
}

/* gVisor cannot set some limits, which it does not enforce either. */
static void set_limits(const struct setup *setup, const struct spawn *spawn)
{
    for (unsigned resource = 0; resource < RLIM_NLIMITS; resource++) {
        const struct rlimit *own = &own_limits[resource];
        struct rlimit limit = spawn->limits[resource];
        bool is_pids = resource == RLIMIT_NPROC && setup->process_limit;
        limit.rlim_max = SMALLER(limit.rlim_max, own->rlim_max);
        if (is_pids)
            limit.rlim_max = SMALLER(limit.rlim_max, setup->process_limit);
        limit.rlim_cur = SMALLER(limit.rlim_cur, limit.rlim_max);
        if ((limit.rlim_cur != own->rlim_cur || limit.rlim_max != own->rlim_max) &&
            setrlimit(resource, &limit) < 0 && (is_pids || !prepare_found_gvisor()))
            child_exec_fail(STATUS_FAILED, "cannot enforce %s: %s",
                            is_pids ? "--pids" : "the caller's ulimits", strerror(errno));
    }
}

/* First out of the way, since one may sit where another belongs. */
static void place_passed(const struct spawn_passed *passed)
{
    int lifted[SPAWN_MAX_PASSED];
    int above = CHILD_EXEC_PASSED + SPAWN_MAX_PASSED;
    for (size_t i = 0; i < passed->count; i++)
        above = LARGER(above, (int)passed->numbers[i] + 1);
    for (size_t i = 0; i < passed->count; i++) {
        bool is_copy = passed->copies[i] == STDOUT_FILENO || passed->copies[i] == STDERR_FILENO;
        int from = is_copy ? (int)passed->copies[i] : CHILD_EXEC_PASSED + (int)i;
        lifted[i] = fcntl(from, F_DUPFD_CLOEXEC, above);
    }
    for (int fd = 3; passed->count && fd < CHILD_EXEC_PASSED + (int)passed->count; fd++)
        close(fd);
    for (size_t i = 0; i < passed->count; i++)
        if (dup2(lifted[i], (int)passed->numbers[i]) < 0)
            child_exec_fail(STATUS_FAILED, "cannot pass descriptor %u; choose a lower number",
                            passed->numbers[i]);
}

static void add_unless_set(struct arena *arena, struct strings *environment, const char *entry)
{
    if (!strings_lookup(environment, arena_copy_bytes(arena, entry, strcspn(entry, "="))))
        strings_add(arena, environment, entry);
}

/* The plan cannot add to an image's PATH, which it does not know. */
static struct strings with_path_end(struct arena *arena, const struct strings *environment)
{
    const char *end = strings_lookup(environment, "QODERSBX_PATH_END");
    struct strings result = {0};
    EACH (entry, environment) {
        if (end && text_starts_with(*entry, "PATH="))
            strings_add(arena, &result, arena_format(arena, "%s:%s", *entry, end));
        else if (!text_starts_with(*entry, "QODERSBX_PATH_END="))
            strings_add(arena, &result, *entry);
    }
    return result;
}

static bool needs_statx_library(void)
{
    struct statx status;
    return prepare_found_gvisor() && statx(AT_FDCWD, "/", AT_NO_AUTOMOUNT, 0, &status) < 0 &&
           errno == EINVAL;
}

static void set_environment(struct arena *arena, const struct setup *setup,
                            const struct spawn *spawn)
{
    struct strings environment = spawn->environment;
    EACH (entry, &setup->environment)
        add_unless_set(arena, &environment, *entry);
    add_unless_set(arena, &environment, DEFAULT_PATH);
    if (needs_statx_library()) {
        add_unless_set(arena, &environment, "LD_PRELOAD=" PLAN_STATX);
        /* AddressSanitizer refuses to start behind another library. */
        add_unless_set(arena, &environment, "ASAN_OPTIONS=verify_asan_link_order=0");
    }
    if (setup->has_own_system)
        region_adapt(arena, &environment, spawn->zone_rule);
    environ = (char **)with_path_end(arena, &environment).items;
}

static void set_signals(uint32_t ignored)
{
    /* These are all that init changes. Under gVisor, a call for each signal would take
     * milliseconds. */
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    for (int number = 1; number < 32; number++)
        if (ignored >> number & 1)
            signal(number, SIG_IGN);
}

static void try_shell(struct arena *arena, const char *shell, const struct spawn *spawn)
{
    struct strings words = {0};
    strings_add(arena, &words, shell);
    if (spawn->script) {
        strings_add(arena, &words, "-c");
        /* A script that starts with a dash is no option. */
        if (*spawn->script == '-' || *spawn->script == '+')
            strings_add(arena, &words, "--");
        strings_add(arena, &words, spawn->script);
    }
    EACH (word, &spawn->words)
        strings_add(arena, &words, *word);
    execvp(shell, (char *const *)words.items);
}

/* Returns the name of the program that did not start. */
static const char *try_programs(struct arena *arena, const struct spawn *spawn)
{
    if (!spawn->script && spawn->words.count) {
        execvp(spawn->words.items[0], (char *const *)spawn->words.items);
        return spawn->words.items[0];
    }
    const char *favourite = text_from_environment("SHELL");
    if (!spawn->script && favourite)
        try_shell(arena, favourite, spawn);
    try_shell(arena, "bash", spawn);
    try_shell(arena, "sh", spawn);
    return "sh";
}

void child_exec_program(struct arena *arena, const struct spawn *spawn)
{
    const char *program = try_programs(arena, spawn);
    if (errno != ENOENT && errno != ENOTDIR)
        child_exec_fail(STATUS_NOT_EXECUTABLE, "%.255s: %s", program, strerror(errno));
    child_exec_fail(STATUS_NOT_FOUND, "%.255s: command not found", program);
}

void child_exec_command(struct arena *arena, const struct setup *setup, const struct spawn *spawn)
{
    child_exec_user(setup);
    place_passed(&spawn->passed);
    set_limits(setup, spawn);
    set_environment(arena, setup, spawn);
    if (chdir(spawn->folder) < 0)
        child_exec_fail(STATUS_FAILED, "cannot enter %.255s in the sandbox: %s", spawn->folder,
                        strerror(errno));
    umask(spawn->umask);
    set_signals(spawn->ignored_signals);
    child_exec_program(arena, spawn);
}
