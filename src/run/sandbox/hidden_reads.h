/* Tells when a hidden file is read. Its stand-in gets a hard link in a folder of its own, which
 * dnotify watches: inotify would do too, but closing it takes longer than a short run.
 *
 *   STATE/files/watched/SET/NUMBER/HASH
 *
 * A sandbox holds a lock on its set, so it hears only of its own commands, and nothing has to be
 * cleaned up. Where any of this fails the file stays hidden, and only the line is lost. */
#pragma once

#include "base/loop.h"
#include "policy/plan/plan.h"

struct hidden_file {
    const char *path; /* inside; NULL for the folder that all files past the limit share */
    const char *folder;
    int fd;
    bool is_watched;
};

/* A zeroed one is ready. */
struct hidden_reads {
    struct arena arena;
    const char *set;
    int lock;
    VECTOR(struct hidden_file) files;
    struct loop *loop;
    struct watch signals;
};

/* After plan_prepare(). Returns the plan to mount. May be called again with a later plan. */
const struct plan *hidden_reads_prepare(struct arena *arena, struct hidden_reads *reads,
                                        const struct plan *plan);
/* Before each command. The first read of a file from now on is an EVENT_WITHHELD with no text. */
void hidden_reads_watch(struct hidden_reads *reads, struct loop *loop);
/* Before a command's end is told. */
void hidden_reads_catch_up(struct hidden_reads *reads);
void hidden_reads_stop(struct hidden_reads *reads);
