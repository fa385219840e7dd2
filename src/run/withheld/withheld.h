/* Works out what one command was refused, and says so. It has two kinds of evidence:
 *
 * The sandbox's owner sees a hidden file being read, and init sees a name being looked up or a port
 * refusing. These arrive as events that have a kind and a target, and no text yet.
 *
 * A path that is absent or read-only leaves no trace but an errno, so the command's error messages
 * are read, and held against the plan. */
#pragma once

#include "policy/checker/judge.h"
#include "run/withheld/connections.h"
#include "run/withheld/output.h"
#include "run/withheld/tally.h"

enum { WITHHELD_LINES_KEPT = 8 };

/* A zeroed one serves for its tally. */
struct withheld {
    struct tally tally;
    const struct plan *plan; /* while the command runs */
    const char *command_line;
    const struct verdict *verdict;
    struct output errors; /* and all that shares their stream */
    struct output output;
    /* Standard output may just quote an error, so its complaints count only after a failure. */
    char *kept[WITHHELD_LINES_KEPT];
    size_t kept_count;
    bool has_unplaced_write;
    struct connections connections;
};

void withheld_begin(struct withheld *withheld, const struct plan *plan, const char *command_line,
                    const struct verdict *verdict);
/* Each takes what has just been passed on, as a pump's observer. */
void withheld_read_output(void *withheld, const char *bytes, size_t length);
void withheld_read_errors(void *withheld, const char *bytes, size_t length);
/* Takes an event that has no text, and emits it with one if it is worth a line. */
void withheld_complete(struct withheld *withheld, const struct event *event);
void withheld_end(struct withheld *withheld, bool has_failed);
