/* When commands ran in a workspace, so that undo can tell their changes from the user's own.
 *
 * STATE/workspaces/ID/activity gets one `struct period` when a command starts and one when it ends.
 * In between, its launcher locks the byte whose offset is the start time. */
#pragma once

#include "base/memory.h"

#include <sys/types.h>

/* In nanoseconds, as file times are. */
struct period {
    int64_t start;
    int64_t end; /* 0 in the record of a start */
};

struct periods {
    VECTOR(struct period);
};

struct activity {
    int64_t start; /* 0: nothing is being recorded */
    int fd;
};

/* Before a command. Warns if an undo is unfinished. A failure to record only costs undo a hint. */
struct activity activity_begin(struct arena *arena, const char *workspace);
/* For undo's own changes. Nothing is written before the end. */
struct activity activity_record(struct arena *arena, const char *workspace);
void activity_end(struct activity *activity);

/* The times in which a command ran; none unless one ran after `since_ns`. `*running` is the
 * launcher of one that still runs, or 0. */
struct periods activity_read(struct arena *arena, const char *workspace, int64_t since_ns,
                             pid_t *running);
/* False if no command ran at that time, as far as is known. */
bool activity_covers(const struct periods *periods, int64_t time_ns);
