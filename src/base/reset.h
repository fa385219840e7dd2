/* Passing a TCP reset on, so that a stream that was cut off does not look whole. A socket pair has
 * no reset; there, an end that takes a name before it closes stands for one. */
#pragma once

#include "base/base.h"

/* How often to ask reset_must_wait(), and how long to wait for a peer that does not read. */
enum { RESET_CHECK_MS = 10, RESET_PATIENCE_MS = 30 * 1000 };

/* Whether the peer has yet to take bytes that a reset would discard. */
bool reset_must_wait(int fd);
/* Resets the connection. The socket is to be closed next. */
void reset_send(int fd);
/* Whether a read or write met a reset. `cause` is its errno, or 0 for the end of input. Only the
 * first call to meet it is told, and later reads find a plain end, so the answer must be kept. */
bool reset_was_met(int fd, int cause);
