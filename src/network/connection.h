/* What a worker does with a connection. All of it waits. */
#pragma once

#include "network/transfer.h"

enum connection_result {
    CONNECTION_OK,
    CONNECTION_ENDED,
    CONNECTION_TIMED_OUT,
    CONNECTION_TOO_LONG
};

/* The length of the message that the bytes begin with; 0 while it is not all there. */
typedef size_t connection_measure(const char *bytes, size_t length);

/* Waits for more bytes, or for `meanwhile` to be over, which may be NULL. If its source fails, the
 * connection counts as ended. */
enum connection_result connection_fill(struct connection *connection, struct transfer *meanwhile,
                                       int idle_ms);
/* Waits until a whole message is held, however slowly it trickles in. */
enum connection_result connection_await(struct connection *connection, connection_measure *measure,
                                        int timeout_ms, size_t *length);
bool connection_send(struct connection *connection, const struct buffer *bytes);
/* Whether an idle connection has neither closed nor sent anything. */
bool connection_is_quiet(const struct connection *connection);
/* Lets the peer read what was sent: a close with unread input would reset the connection. */
void connection_linger(struct connection *connection);
/* Closes with a reset, once the peer has what was sent. An end that was sent already stands. */
void connection_reset(struct connection *connection);
/* Passes bytes both ways, and each end of input or reset, until both directions are over. */
void connection_join(struct connection *inside, struct connection *outside);
void connection_close(struct connection *connection);

#define AUTO_CONNECTION __attribute__((cleanup(connection_close)))
