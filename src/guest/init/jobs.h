/* Init's commands: the messages about them, and the reaping. */
#pragma once

#include "protocol/channel.h"
#include "protocol/setup.h"

bool jobs_start(struct loop *loop, struct channel *channel, const struct setup *setup,
                struct error *error);
/* Frees the jobs that are over. To be called between turns of the loop. */
void jobs_sweep(void);
/* The id of the running command that has this session, or 0. */
uint32_t jobs_id_of(pid_t session);
/* Those that have ended count, since they may have left processes. */
bool jobs_are_several(void);
