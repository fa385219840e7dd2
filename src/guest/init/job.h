/* One command, from its start until its output has been passed on. */
#pragma once

#include "guest/init/console.h"
#include "guest/init/leader.h"
#include "protocol/setup.h"

struct job {
    struct job *next;
    struct loop *loop;
    struct channel *channel;
    const struct setup *setup;
    uint32_t id;
    pid_t session; /* init's child: the command, or on a terminal its leader */
    pid_t command;
    bool is_last;
    int streams[3]; /* the command's, until what it left running has been seen to */
    pid_t cleaner;  /* the child that does that, or 0 */
    uint32_t tunnels[MESSAGE_MAX_DESCRIPTORS]; /* of its outputs */
    uint32_t input_tunnel;
    struct descriptor inputs[SPAWN_MAX_PASSED]; /* those passed ones that come through a tunnel */
    bool input_is_file;
    bool has_console;
    struct console console;
    struct watch reports; /* from the leader */
    struct leader_report last_report;
    struct timer deadline;
    struct outcome outcome;
    bool told_to_end; /* its client passed on a signal that usually ends a program */
    bool told_to_stop;
    uint32_t early_signals; /* a bit for each that came before the leader named the command */
    bool ended;
    bool is_hurried; /* by a signal after its end */
    bool reported;
};

/* Forks. On failure, errno says why, and the message's descriptors are as they were. */
bool job_start(struct job *job, struct arena *scratch, const struct spawn *spawn,
               struct message *message);
/* Takes a status that waitpid() gave for job->session or, once the job has ended, its cleaner. */
void job_take_status(struct job *job, int wait_status);
void job_signal(struct job *job, int number, bool whole_group);
void job_kill(const struct job *job);
struct intakes job_intakes(const struct job *job);
/* A background job can keep the terminal in use after the command has ended. */
bool job_is_over(const struct job *job);
void job_release(struct job *job);
