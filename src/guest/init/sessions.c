#include "guest/init/sessions.h"

#include "base/file.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { FREEZING_PASSES = 3, STAT_LIMIT = 4096 };

bool sessions_is(pid_t session, const void *wanted)
{
    return !*(const pid_t *)wanted || session == *(const pid_t *)wanted;
}

struct pids sessions_list(struct arena *arena, bool (*matches)(pid_t session, const void *context),
                          const void *context)
{
    struct pids found = {0};
    DIR *listing = opendir("/proc");
    if (!listing)
        return found;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        pid_t session = process > 1 ? getsid(process) : -1;
        if (session >= 0 && matches(session, context))
            PUSH(arena, &found, process);
    }
    closedir(listing);
    return found;
}

/* The file reads "PID (NAME) S PARENT ...", and the name may hold anything. */
struct process_state sessions_examine(struct arena *arena, pid_t process)
{
    char *text = file_read(arena, arena_format(arena, "/proc/%d/stat", process), STAT_LIMIT, NULL);
    char *name_end = text ? strrchr(text, ')') : NULL;
    if (!name_end)
        return (struct process_state){0};
    *name_end = '\0';
    return (struct process_state){text + strcspn(text, "(") + 1, name_end[2],
                                  (pid_t)strtol(name_end + 3, NULL, 10)};
}

void sessions_signal(int number, bool (*matches)(pid_t session, const void *context),
                     const void *context)
{
    AUTO_ARENA struct arena arena = {0};
    struct pids found = sessions_list(&arena, matches, context);
    EACH (process, &found) {
        /* The kernel signals a whole group at once, so that no fork slips through. */
        pid_t group = getpgid(*process);
        bool is_final = number == SIGSTOP || number == SIGKILL;
        kill(is_final && group > 1 ? -group : *process, number);
    }
}

void sessions_kill(bool (*matches)(pid_t session, const void *context), const void *context)
{
    for (int pass = 0; pass < FREEZING_PASSES; pass++)
        sessions_signal(SIGSTOP, matches, context);
    sessions_signal(SIGKILL, matches, context);
}

bool sessions_remain(void)
{
    siginfo_t child;
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

size_t sessions_count_tasks(void)
{
    AUTO_ARENA struct arena arena = {0};
    struct pids others = sessions_list(&arena, sessions_is, &(pid_t){0});
    size_t count = 1;
    struct stat tasks;
    /* A folder has a link for each folder in it, and two more. */
    EACH (process, &others)
        if (stat(arena_format(&arena, "/proc/%d/task", *process), &tasks) == 0)
            count += tasks.st_nlink - 2;
    return count;
}

void sessions_kill_everything(void)
{
    do
        kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0);
}
