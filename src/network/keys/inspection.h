/* One connection in the key process: its TLS is opened, and each request is held against the rules
 * and given its keys. Replies pass through a screen. */
#pragma once

#include "formats/request_rule.h"
#include "network/keys/authority.h"
#include "network/keys/key_process.h"
#include "network/keys/keyring.h"

struct inspector {
    struct keyring keyring;
    VECTOR(struct request_rule) rules;
    struct authority authority;
};

/* For a worker. Takes over the sockets. */
void inspection_run(struct inspector *inspector, const struct key_order *order, int client,
                    int server);
