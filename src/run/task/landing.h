/* Bringing a task's work into the project: merge, check the merged result, save, and apply. One
 * landing at a time goes on in a project. */
#pragma once

#include "workspace/task/task_merge.h"

struct check_result {
    const char *command;
    int status;
    const char *output; /* if it was captured: its end */
};

enum landing_outcome {
    LANDING_DONE,
    LANDING_CONFLICT,
    LANDING_CHECK_FAILED,
    LANDING_OUTDATED, /* the task's changes are not those of the digest */
    LANDING_FAILED,   /* the error says why */
};

struct landing {
    /* Set first: `arena`, `task`, `settings` and perhaps `paths`. */
    struct task_changes changes;
    struct strings checks;     /* after those of the settings */
    const char *checks_folder; /* where those start; NULL for the top */
    bool applies;
    bool skips_checks;
    bool captures;      /* the checks' output; else they have our streams */
    const char *digest; /* or NULL */
    /* Is asked once it is this one's turn, before all else. May be NULL. */
    bool (*may_start)(struct landing *landing, struct error *error);
    void *context;

    int turn; /* the lock, which lasts until landing_free() */
    struct task_merge merge;
    VECTOR(struct check_result) results;
    const char *checkpoint; /* that takes it back; NULL if the project was not changed */
};

enum landing_outcome landing_run(struct landing *landing, struct error *error);
void landing_free(struct landing *landing);

#define AUTO_LANDING __attribute__((cleanup(landing_free)))
