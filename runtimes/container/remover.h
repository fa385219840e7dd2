/* A process that outlives its owner just long enough to remove a container, after SIGKILL too. */
#pragma once

#include "base/error.h"

/* The descriptors given to remover_start() have this number and the next ones in the watcher. */
enum { REMOVER_FIRST_DESCRIPTOR = 4, REMOVER_MAX_DESCRIPTORS = 3 };

/* Runs `watch` in a process that is no child of ours, in a session of its own, and holds none of
 * our other descriptors, nor our arguments. Returns the lifeline, or -1: closing it tells the
 * watcher to act. */
int remover_start(void (*watch)(void *context), void *context, const int *descriptors, size_t count,
                  struct error *error);
/* Leaves one byte for the watcher. */
void remover_tell(int lifeline, char news);
/* In the watcher: waits until the lifeline closes. Returns the last news, or 0. */
char remover_await_owner(void);
