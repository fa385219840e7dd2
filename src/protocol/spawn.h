/* One command, as it is sent to init, and how it ended. */
#pragma once

#include "protocol/channel.h"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <termios.h>

/* With a terminal, the message's first two descriptors carry its keys and its screen. */
enum { SPAWN_KEYS, SPAWN_SCREEN };
enum { SPAWN_ROUTE_TERMINAL = MESSAGE_MAX_DESCRIPTORS, SPAWN_ROUTE_FILE };
enum { SPAWN_MAX_INPUT = 1024 * 1024 };

/* Between SIGTERM and SIGKILL, for what is left running. */
enum { SPAWN_GRACE_MS = 10000 };

/* The standard streams take at most four descriptors. */
enum { SPAWN_MAX_PASSED = MESSAGE_MAX_DESCRIPTORS - 4 };

/* The numbers at which the command gets the message's last descriptors. */
struct spawn_passed {
    uint32_t numbers[SPAWN_MAX_PASSED];
    uint32_t copies[SPAWN_MAX_PASSED]; /* 1 or 2: it is that stream instead, as after 3>&1 */
    uint32_t count;
};

struct spawn {
    const char *script;   /* for "bash -c" or "sh -c"; NULL runs the words */
    struct strings words; /* none, and no script: a shell */
    struct strings environment;
    const char *folder;
    const char *zone_rule; /* as in the plan */
    uint32_t umask;
    struct rlimit limits[RLIM_NLIMITS]; /* the caller's */
    uint32_t ignored_signals;           /* a bit for each */
    uint64_t timeout_ms;
    bool is_last; /* whatever else runs in the sandbox ends with it */

    /* For each standard stream, the index of its descriptor, or a SPAWN_ROUTE_. */
    uint32_t routes[3];
    struct spawn_passed passed;
    const char *input; /* what the file holds */
    uint32_t input_length;
    bool has_terminal;
    bool reports_modes; /* send MESSAGE_WANTS_KEYS when the command changes them */
    struct termios modes;
    struct winsize size;
};

/* How much of its input a command has read: what has reached it, less what still waits there. */
struct intake {
    uint64_t arrived; /* INTAKE_ALL: as much as has left the caller's pipe */
    uint64_t unread;
};
#define INTAKE_ALL UINT64_MAX

/* Of standard input, and then of each passed descriptor. */
struct intakes {
    struct intake of[1 + SPAWN_MAX_PASSED];
};

struct outcome {
    uint32_t status; /* as a shell reports it */
    bool signalled;
    bool timed_out;
    uint32_t limits_hit;
    bool leaves_processes; /* something other than init still runs in the sandbox */
    struct intakes intakes;
    /* For each descriptor, the least that must be read to have all of the command's output. */
    uint64_t totals[MESSAGE_MAX_DESCRIPTORS];
};

void spawn_write(const struct spawn *spawn, struct buffer *payload);
/* Checks the routes against the message's descriptors too. */
bool spawn_read(struct arena *arena, struct message *message, struct spawn *spawn);
void spawn_write_intakes(const struct intakes *intakes, struct buffer *payload);
struct intakes spawn_read_intakes(struct wire *payload);
void spawn_write_outcome(const struct outcome *outcome, struct buffer *payload);
bool spawn_read_outcome(struct wire *payload, struct outcome *outcome);
void spawn_send_signal(struct channel *channel, uint32_t id, int number, bool whole_group);
