/* A keeper's clients. Each runs one command, whose messages go to and from init. Its streams go
 * along as descriptors, so a client that stops reading holds up only its own command. */
#pragma once

#include "policy/plan/live_scan.h"
#include "run/sandbox/sandbox.h"

/* One of our own that the sandbox shows, such as the private home. The plan cannot tell that it was
 * removed and made again. */
struct held_folder {
    const char *path;
    int fd; /* keeps the inode's number from going to another folder */
};

struct calls {
    struct sandbox *sandbox;
    struct sha256_hex key;
    VECTOR(struct held_folder) folders;
    struct live_scan *scanner;
    bool may_have_written; /* a process has lived in the sandbox since the last review */
    bool is_stale;         /* no further client is let in */
    struct warm_call *first;
    uint32_t last_id;
};

/* From now on, this process's events go to its clients. */
void calls_start(struct calls *calls, struct sandbox *sandbox, const struct sha256_hex *key);
/* Takes over the channel. The client that started the sandbox is welcome without asking. */
void calls_add(struct calls *calls, struct channel *channel, bool is_welcome);
/* Whether any client has been let in. */
bool calls_are_served(const struct calls *calls);
/* Tells every client why the sandbox is gone. */
void calls_fail_all(struct calls *calls, const char *reason);
/* Once the sandbox has stopped. */
void calls_review_last(struct calls *calls);
