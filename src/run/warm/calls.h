/* A keeper's clients. Each runs one command, whose messages go to and from init. Its streams go
 * along as descriptors, so a client that stops reading holds up only its own command. */
#pragma once

#include "run/warm/fit.h"
#include "run/warm/loans.h"
#include "run/warm/strays.h"

/* One of our own that the sandbox shows, such as the private home. The plan cannot tell that it was
 * removed and made again. */
struct held_folder {
    const char *path;
    int fd; /* keeps the inode's number from going to another folder */
};

/* See settle.h. */
enum call_request { AWAITS_NOTHING, AWAITS_WELCOME, AWAITS_PORTS, AWAITS_NAMES };

struct warm_call {
    struct warm_call *next;
    struct calls *owner;
    struct channel *channel;
    uint32_t id; /* of its command, towards init */
    struct arena arena;
    struct fit_need need;
    struct network_settings ports; /* only the two lists */
    enum call_request awaits;
    bool is_examining;
    bool has_asked;
    bool is_last_try;
    bool init_answered;
    bool is_welcome;
    bool is_running;
    unsigned limits_hit; /* since its welcome */
};

struct calls {
    struct sandbox *sandbox;
    struct fit fit;
    struct loan *loans;
    VECTOR(struct held_folder) folders;
    struct live_scan *scanner;
    struct strays strays;
    bool has_jobs;         /* the last command left processes */
    bool may_have_written; /* a process has lived in the sandbox since the last review */
    bool is_stale;         /* no further client is let in */
    struct error why_stale;
    bool is_left_behind; /* it is stale, and has said so */
    struct warm_call *first;
    uint32_t last_id;
};

/* From now on, this process's events go to its clients. */
void calls_start(struct calls *calls, struct sandbox *sandbox, const struct fit_need *first);
/* Takes over the channel. The client that started the sandbox is welcome without asking. */
void calls_add(struct calls *calls, struct channel *channel, bool is_welcome);
struct warm_call *calls_find(const struct calls *calls, uint32_t id);
void calls_welcome(struct warm_call *call);
/* Hangs up on its client, and frees it. */
void calls_drop(struct warm_call *call);
/* Makes the sandbox stale. The reason follows "since", and the first one stands. */
void calls_retire(struct calls *calls, const char *reason);
/* Whether any client has been let in. */
bool calls_are_served(const struct calls *calls);
/* Tells every client why the sandbox is gone. */
void calls_fail_all(struct calls *calls, const char *reason);
/* Once the sandbox has stopped. */
void calls_review_last(struct calls *calls);
