/* An event on its way from a keeper to a client, as MESSAGE_SAY. A keeper has only those about its
 * sandbox; the client makes the others, and adds its call's id. */
#pragma once

#include "base/event.h"
#include "protocol/channel.h"

void event_message_send(struct channel *channel, const struct event *event);
/* Emits the event. */
channel_handler event_message_receive;
