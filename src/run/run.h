/* A run as a value: a request and three descriptors go in, and events and a result come out.
 *
 * A process does one run at a time, and its signals meanwhile go to the command. It must ignore
 * SIGPIPE, must not ignore SIGCHLD, and must have descriptors 0 to 2 open, so that none of the
 * run's own gets such a number. */
#pragma once

#include "base/event.h"
#include "policy/plan/plan.h"

enum run_answer { RUN_YES, RUN_NO, RUN_NOBODY_TO_ASK };

struct run_request {
    const char *id; /* from run_new_id(); each event carries it */
    const struct settings *settings;
    struct strings words;    /* none, and no script: a shell */
    struct strings inserted; /* ours, and so neither judged nor logged: follow the first word */
    const char *script;
    const char *epilogue; /* ours, and so not judged: follows a script that succeeds in a sandbox */
    bool is_warm;         /* in the workspace's shared sandbox, not in a fresh one */
    bool yes;             /* the answer to every question */
    bool escalate;        /* on the host, once that is confirmed */
    bool here;            /* in the current folder, or not at all */
    bool ignores_image;   /* for run_plan(): a recipe that cannot be built is then no failure */
    /* Why `--checkpoint auto` takes one whatever the command is, such as "agent"; or NULL. */
    const char *checkpoint_reason;
    int streams[3]; /* the command's input, output and errors; they stay the caller's */
    /* Either may be NULL. With nobody to ask, a command that needs a yes is refused. */
    enum run_answer (*ask)(const char *facts, const char *question);
    struct event_sink events;
};

struct run_result {
    int status;       /* as a shell reports it, or STATUS_TIMEOUT, or STATUS_FAILED */
    int signal;       /* that ended the command, or 0 */
    bool by_keyboard; /* Ctrl-C was typed, which our own process group has not heard of */
    bool timed_out;
    unsigned limits_hit; /* ENFORCES_ bits */
    bool has_failed;     /* we failed or refused; the listener had the error as a warning */
    struct error error;
    const char *session;
    bool missed_hook; /* an agent changed files, and never called the hook that it was given */
};

const char *run_new_id(struct arena *arena);
struct run_result run_command(struct arena *arena, const struct run_request *request);
/* The words with the inserted ones. */
struct strings run_all_words(struct arena *arena, const struct run_request *request);
/* The line that says why these settings start no sandbox, or NULL. */
const char *run_why_no_sandbox(struct arena *arena, const struct settings *settings);
/* Adds to the request's settings what its command's rules and its files of variables give, and
 * holds them against the managed policy. run_command() does that itself. */
bool run_complete(struct arena *arena, struct run_request *request, struct error *error);
/* The plan that a completed request is likely to get. Starts nothing. */
bool run_plan(struct arena *arena, const struct run_request *request, struct plan *plan,
              struct error *error);
