/* The gentle way to end a warm sandbox. Closing its channel is the other, and kills all at once. */
#pragma once

#include "run/sandbox/peer.h"

/* Sends SIGTERM to every process, and turns the loop until they have ended, the peer is lost or
 * the grace period is over. No command starts, or is reported as ended, from here on. */
void terminate_all(struct peer *init);
