/* A keeper's clients. Each runs one command, whose messages go to and from init. Its streams go
 * along as descriptors, so a client that stops reading holds up only its own command. */
#pragma once

#include "policy/plan/live_scan.h"
#include "run/sandbox/sandbox.h"
#include "run/warm/held_folders.h"

struct calls {
    struct sandbox *sandbox;
    struct sha256_hex key;
    struct held_folders anchors;
    struct live_scan *scanner;
    bool may_have_written; /* a process has lived in the sandbox since the last review */
    bool is_stale;         /* no further client is let in */
    struct warm_call *first;
    uint32_t last_id;
    int lines[2]; /* what other threads say, on its way to the clients */
    struct watch lines_watch;
};

/* From now on, what this process says goes to its clients. */
bool calls_start(struct calls *calls, struct sandbox *sandbox, const struct sha256_hex *key,
                 struct error *error);
/* Takes over a connected socket. The client that started the sandbox is welcome without asking. */
void calls_add(struct calls *calls, int fd, bool is_welcome);
/* Whether any client has been let in. */
bool calls_are_served(const struct calls *calls);
/* Tells every client why the sandbox is gone. */
void calls_fail_all(struct calls *calls, const char *reason);
/* Once the sandbox has stopped. */
void calls_review_last(struct calls *calls);
