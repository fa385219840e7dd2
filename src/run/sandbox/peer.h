/* What a command is sent to: the init of a fresh sandbox, or the keeper of a warm one. */
#pragma once

#include "protocol/channel.h"

struct peer {
    struct loop *loop;
    struct channel *channel;
    const char *name;  /* the sandbox's */
    const char *image; /* NULL where it has none */
    bool lost;
    bool is_silent;     /* lost without closing, so that its streams will never end */
    struct error fault; /* why it was lost */
    bool out_of_memory; /* the kernel killed all of it at --memory */
};

/* Marks the peer as lost. The first reason stands. */
void peer_lose(struct peer *peer, const char *format, ...) PRINTF_LIKE(2, 3);
/* The handler of MESSAGE_FAILED. */
bool peer_on_failed(void *peer, struct message *message);
