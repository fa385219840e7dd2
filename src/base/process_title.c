#include "base/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

/* The kernel lays the arguments and then the environment out in one run of bytes. */
static char *run_start;
static char *arguments_end;
static char *run_end;

/* The C library passes a constructor what it passes main(). */
__attribute__((constructor)) static void find_run(int argc, char **argv, char **environment)
{
    if (argc < 1)
        return;
    run_start = argv[0];
    run_end = arguments_end = argv[argc - 1] + strlen(argv[argc - 1]);
    for (; *environment; environment++)
        if (*environment == run_end + 1)
            run_end = *environment + strlen(*environment);
}

void process_set_title(const char *title)
{
    prctl(PR_SET_NAME, title);
    if (!run_start)
        return;
    size_t room = (size_t)(arguments_end - run_start);
    explicit_bzero(run_start, room);
    snprintf(run_start, room + 1, "%s", title);
}

void process_wipe_environment(void)
{
    clearenv();
    if (run_start)
        explicit_bzero(arguments_end, (size_t)(run_end - arguments_end));
}
