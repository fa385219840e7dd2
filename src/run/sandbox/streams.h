/* The caller's streams, relayed through fresh pipes. A descriptor handed straight to the
 * command could be reopened through /proc with more rights than the caller gave. */
#pragma once

#include "protocol/pump.h"
#include "run/sandbox/input.h"
#include "run/sandbox/terminal.h"
#include "run/withheld/withheld.h"

struct stream {
    struct pump pump;
    int pipe_end; /* ours */
    bool is_output;
    int target;       /* of an output */
    struct pump back; /* from a target that is a passed socket */
};

struct streams {
    /* Set before streams_open(). */
    struct loop *loop;
    struct withheld *withheld;                 /* reads the output and the errors */
    const int *callers;                        /* input, output and errors */
    struct input inputs[1 + SPAWN_MAX_PASSED]; /* as in struct intakes */

    struct stream items[MESSAGE_MAX_DESCRIPTORS];
    struct descriptor theirs[MESSAGE_MAX_DESCRIPTORS]; /* to go with the spawn */
    size_t count;
    bool has_terminal;
    struct terminal terminal;
    bool wants_keys;
    struct timer next_look;    /* for the foreground */
    uint32_t keyboard_signals; /* a bit for each signal whose key was last typed in raw mode */
};

/* Fills in the spawn's routes and terminal. Call streams_close() whatever the result. */
bool streams_open(struct streams *streams, struct spawn *spawn, struct error *error);
/* Takes the keyboard, as far as the command wants it and job control allows. */
void streams_resume(struct streams *streams);
void streams_suspend(struct streams *streams);
/* The command has ended: no more input, and output only up to this point. */
void streams_finish(struct streams *streams, const struct outcome *outcome);
bool streams_are_finished(const struct streams *streams);
/* The errno of a write that lost output, or 0. A reader or a terminal that went away is no loss. */
int streams_write_error(const struct streams *streams);
/* For a background job that outlives the call: what it writes to a file goes on arriving there.
 * Gives up the other output pipes that are still written to, and returns how many. */
size_t streams_take_open_outputs(struct streams *streams, struct descriptor *outputs);
void streams_close(struct streams *streams);
