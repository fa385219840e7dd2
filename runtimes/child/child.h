/* What native, bwrap and lxc share: the sandbox hangs from a child of ours, and a Unix socket leads
 * straight to its init. */
#pragma once

#include "base/process.h"
#include "runtimes/runtime.h"

/* The ENFORCES_ bits for a probe. `has_own_users` if the sandbox gets a user namespace. */
unsigned child_enforces(struct arena *arena, const struct settings *settings, bool has_own_users);

/* Takes over our end of the link. */
void child_adopt(struct instance *instance, int link, pid_t child);
/* Starts and adopts a program that gets the link as its standard input and output. The
 * descriptors in `options` follow its standard error. */
bool child_start_program(struct instance *instance, const struct process_options *options,
                         struct error *error);
/* Waits for init's first word, and leaves it unread. False if the link closed first. */
bool child_await_init(struct instance *instance);
/* Spares child_finish() that wait, if the child is init and has its mount namespace already. */
void child_is_init(struct instance *instance);
/* The last step of a start: the limits, and Landlock's list. Cleans up if it fails. */
bool child_finish(struct instance *instance, struct error *error);
/* In place of that, where the child only passes the link's bytes on. Init is then out of reach:
 * it gets no descriptor and no limit, and a lost guard cannot be put back. */
void child_finish_relayed(struct instance *instance);
/* Cleans up after a start that failed. */
void child_abandon(struct instance *instance);
/* The same. Returns what the child wrote to its standard error. */
const char *child_abandon_with_words(struct instance *instance);

/* For the runtime's record. */
void child_stop(struct instance *instance);
unsigned child_limits_hit(struct instance *instance);
/* As we see it, after child_finish(); 0 or less if init has failed. */
pid_t child_init_id(const struct instance *instance);
