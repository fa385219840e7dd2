#include "guest/init/sessions.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { FREEZING_PASSES = 3 };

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
    DIR *listing = opendir("/proc");
    if (!listing)
        return 0;
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char path[40];
        struct stat tasks;
        snprintf(path, sizeof path, "/proc/%ld/task", strtol(entry->d_name, NULL, 10));
        /* A folder has a link for each folder in it, and two more. */
        if (stat(path, &tasks) == 0)
            count += tasks.st_nlink - 2;
    }
    closedir(listing);
    return count;
}

void sessions_kill_everything(void)
{
    do
        kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0);
}
