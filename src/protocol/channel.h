/* Messages between the host and init, and between a client and its keeper. A message can carry
 * descriptors. Where the link cannot hand them over they are tunnelled, with flow control for
 * each, and the receiver gets a pipe or a socket that stands in for the one sent. */
#pragma once

#include "base/loop.h"
#include "protocol/link.h"
#include "protocol/wire.h"

enum message_type {
    MESSAGE_SETUP = 1,  /* to init: a struct setup */
    MESSAGE_READY,      /* from init, SETUP_VERSION as `id`; from a keeper, name and image */
    MESSAGE_FAILED,     /* from either: text that says why it cannot go on */
    MESSAGE_SPAWN,      /* to init: a struct spawn, with the command's streams */
    MESSAGE_SIGNAL,     /* to init: a number, and whether it is for the whole group */
    MESSAGE_RESIZE,     /* to init: a struct winsize */
    MESSAGE_KILL,       /* to init: end the command and all of its session */
    MESSAGE_STOPPED,    /* from init: job control stopped the command */
    MESSAGE_WANTS_KEYS, /* from init: the command changed its terminal's modes */
    MESSAGE_EXIT,       /* from init: a struct outcome */
    MESSAGE_LISTEN,     /* to init: listen on the port in the low half of `id`; see relay.h */
    MESSAGE_UNLISTEN,   /* to init: stop that; from init: it could not, with the errno */
    MESSAGE_ACCEPTED,   /* from init: a connection to the listener in `id` */
    MESSAGE_DIAL,       /* to init: connect to the loopback port in the payload */
    MESSAGE_DIALLED,    /* from init: the same `id`, with the socket if that worked */
    MESSAGE_TRACE,      /* to init: two ports in `id`; back: the command that connects them, or 0 */
    MESSAGE_PING,       /* to init, which sends it back */
    MESSAGE_HELLO,      /* to a keeper: a client wants to run a command */
    MESSAGE_SCAN,       /* to a keeper, which answers with what its scan of the workspace found */
    MESSAGE_SAY,        /* from a keeper: a line for the user */
    MESSAGE_DISCARD,    /* to a keeper: pipes that a background job still writes to */
    MESSAGE_INTAKE,     /* to init, which answers with the command's struct intakes */
    MESSAGE_TERMINATE,  /* to init: SIGTERM for all; it answers once they have ended */
    MESSAGE_LOOKED_UP,  /* from init: a DNS query and its sender; back: the answer */
    MESSAGE_PORT_CLOSED, /* from init: an address, and as `id` its port that refused, or 0 */
    MESSAGE_CENSUS,      /* to init or a keeper, which answers with the running processes */
    MESSAGE_PORTS,       /* to a keeper: a call's ports; it answers once they are open */
    MESSAGE_HOOK,        /* to init: listen for an agent's hook; from init: a connection of it */
    MESSAGE_TYPE_COUNT,
};

enum { MESSAGE_MAX_DESCRIPTORS = 12 };

/* What the receiver does with a descriptor. */
enum descriptor_use { USE_READ = 1, USE_WRITE = 2, USE_SOCKET = USE_READ | USE_WRITE };

struct descriptor {
    int fd; /* in a message: -1 if no stand-in could be made */
    enum descriptor_use use;
    uint32_t tunnel; /* in a message: the tunnel behind a stand-in, or 0 */
};

struct message {
    enum message_type type;
    uint32_t id; /* of the command, or a port */
    struct wire payload;
    /* Closed after the handler, unless it takes them with fd_take(). */
    struct descriptor descriptors[MESSAGE_MAX_DESCRIPTORS];
    size_t descriptor_count;
};

struct channel;

/* Returning false says that the message was malformed, which ends the channel. */
typedef bool channel_handler(void *context, struct message *message);
/* `fault` is NULL if the other side simply closed. May free the channel. */
typedef void channel_ended(void *context, const char *fault);

/* Takes over the link's descriptors. */
struct channel *channel_new(struct loop *loop, const struct link *link);
/* Sends what it can without waiting, and closes. May be called from a handler. */
void channel_free(struct channel *channel);
/* A message of a type that has no handler ends the channel. */
void channel_on(struct channel *channel, enum message_type type, channel_handler *handler,
                void *context);
void channel_on_end(struct channel *channel, channel_ended *ended, void *context);

/* Queues a message; never blocks, and calls no handler. `payload` may be NULL. */
void channel_send(struct channel *channel, enum message_type type, uint32_t id,
                  const struct buffer *payload);
void channel_send_text(struct channel *channel, enum message_type type, uint32_t id,
                       const char *text);
/* As channel_send(), and takes over the descriptors: pipes or stream sockets that nobody else uses.
 */
void channel_send_descriptors(struct channel *channel, enum message_type type, uint32_t id,
                              const struct buffer *payload, const struct descriptor *descriptors,
                              size_t count);
/* Writes what it can now. Otherwise that happens at the loop's next turn. */
void channel_flush(struct channel *channel);
/* Bytes that wait to be sent. */
size_t channel_backlog(const struct channel *channel);
/* How many bytes were written to a stand-in pipe so far, by the tunnel or for it: 0 where there is
 * no tunnel, UINT64_MAX where nothing more will be. */
uint64_t channel_tunnel_total(const struct channel *channel, uint32_t tunnel);
