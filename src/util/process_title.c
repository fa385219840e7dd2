#include "util/process.h"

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

void process_wipe_command_line(const char *title)
{
    prctl(PR_SET_NAME, title);
    clearenv();
    if (!run_start)
        return;
    explicit_bzero(run_start, (size_t)(run_end - run_start));
    snprintf(run_start, (size_t)(arguments_end - run_start) + 1, "%s", title);
}
