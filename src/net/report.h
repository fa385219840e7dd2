/* Tells the user of trouble with a host, once, however often a client tries. For any thread. */
#pragma once

#include "net/domain.h"
#include "util/text.h"

#include <pthread.h>

struct report {
    pthread_mutex_t lock;
    const char *workspace;
    struct arena said_arena;
    struct strings said; /* since report_forget() */
    struct arena logged_arena;
    struct strings logged;
};

/* `subject` is what the line is about. */
void report_once(struct report *report, const char *subject, const char *line);
/* The same, and a record in the audit log. */
void report_refusal(struct report *report, const struct domain *target, const char *line);
/* Each line may be said again. */
void report_forget(struct report *report);
void report_free(struct report *report);
