/* A process that outlives its owner just long enough to remove a container, after SIGKILL too. */
#pragma once

#include "base/error.h"

/* The descriptors given to remover_start() have this number and the next ones in the remover. */
enum { REMOVER_FIRST_DESCRIPTOR = 4, REMOVER_MAX_DESCRIPTORS = 3 };

/* Runs `run` in a process that is no child of ours, in a session of its own, and holds none of
 * our other descriptors, nor our arguments. Returns a socket to it, or -1: closing it tells the
 * remover to act. */
int remover_start(void (*run)(void *context), void *context, const int *descriptors, size_t count,
                  struct error *error);
/* Leaves one byte for the remover. */
void remover_tell(int remover, char state);
/* In the remover: waits until the owner closes that socket. Returns the last byte, or 0. */
char remover_await_owner(void);
