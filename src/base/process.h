/* Programs on the host. They are started with an argument vector, never through a shell. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"

#include <sys/resource.h>
#include <sys/types.h>

/* The program of that name on PATH, or NULL. Relative entries, and whatever leads into one of the
 * `writable` folders, are passed over: a sandbox could have put a program there. Unless that list
 * is empty, so is every past workspace. */
const char *process_find(struct arena *arena, const char *name, const struct strings *writable);
/* PATH without those entries, for a program that starts others. */
const char *process_safe_path(struct arena *arena, const struct strings *writable);
/* A copy of our environment with that PATH, less the entries that start with `dropped`, if given.
 */
struct strings process_safe_environment(struct arena *arena, const struct strings *writable,
                                        const char *dropped);

struct process_options {
    const char *const *arguments;   /* the first is the program's path */
    const char *const *environment; /* NULL: our own */
    const int *descriptors;         /* become its 0, 1, 2, 3, ...; -1 or none gives /dev/null */
    size_t descriptor_count;
    bool dies_with_us;
    bool (*prepare)(void); /* runs in the child, if given; false, with errno, ends it */
};

/* Starts the program in "/", in a session of its own, with default signals and no other
 * descriptor. Returns its id, or -1. */
pid_t process_start(const struct process_options *options, struct error *error);
/* Its status as a shell reports it. Past the time-out it is killed, and the result is -1. */
int process_wait(pid_t process, unsigned timeout_ms);
/* Runs a program and collects up to 16 MiB of its output. Returns its status, or -1 with an error
 * if it did not start or end in time. */
int process_capture(const char *const *arguments, unsigned timeout_ms, struct buffer *output,
                    bool with_errors, struct error *error);

/* fork(), with these CLONE_ flags. The C library's fork handlers do not run. */
pid_t process_clone(unsigned long flags);
/* For a forked child: puts the descriptors at 0, 1, 2, ... and closes every other one. */
bool process_keep_descriptors(const int *descriptors, size_t count);
void process_close_from(int first);
/* Unblocks every signal and gives it its default action. */
void process_reset_signals(void);
/* A status from waitpid() as a shell reports it. */
int process_shell_status(int wait_status);
/* Lifts the limit on open files to its ceiling. Programs that use select() need it put back. */
void process_raise_file_limit(void);
void process_restore_file_limit(void);
/* Every limit, with that one as it was before. */
void process_read_limits(struct rlimit limits[RLIM_NLIMITS]);
/* Overwrite the arguments and the environment that /proc shows. Pointers into them go bad. */
void process_set_title(const char *title);
void process_wipe_environment(void);
