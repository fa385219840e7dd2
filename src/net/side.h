/* What a worker does with a connection. All of it waits. */
#pragma once

#include "net/flow.h"

enum side_result { SIDE_OK, SIDE_ENDED, SIDE_TIMED_OUT, SIDE_TOO_LONG };

/* The length of the message that the bytes begin with; 0 while it is not all there. */
typedef size_t side_measure(const char *bytes, size_t length);

/* Waits for more bytes, or for `meanwhile` to be over, which may be NULL. If its source fails, the
 * side counts as ended. */
enum side_result side_fill(struct side *side, struct flow *meanwhile, int idle_ms);
/* Waits until a whole message is held, however slowly it trickles in. */
enum side_result side_await(struct side *side, side_measure *measure, int timeout_ms,
                            size_t *length);
bool side_send(struct side *side, const struct buffer *bytes);
/* Whether an idle connection has neither closed nor sent anything. */
bool side_is_quiet(const struct side *side);
/* Lets the peer read what was sent: a close with unread input would reset the connection. */
void side_linger(struct side *side);
/* Closes with a reset, once the peer has what was sent. An end that was sent already stands. */
void side_reset(struct side *side);
/* Passes bytes both ways, and each end of input or reset, until both directions are over. */
void side_join(struct side *inside, struct side *outside);
void side_close(struct side *side);

#define AUTO_SIDE __attribute__((cleanup(side_close)))
