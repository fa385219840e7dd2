/* The key process, from the side of the sandbox's owner. It is started by exec, holds the keys and
 * the sandbox's certificate authority, and stands between the proxy and each server that has a key
 * or request rules. It makes no connection itself.
 *
 * A tunnel's two sockets are handed to it. Plain requests reach it one by one, from the proxy.
 */
#pragma once

#include "network/connection.h"
#include "network/trouble.h"
#include "policy/plan/plan.h"

/* qodersbx with this flag is the key process. Its operands are plan_authority_folder() and the
 * plan's certificates. */
#define KEY_PROCESS_FLAG "--key-process"
/* Its descriptors. */
enum { KEY_PROCESS_SETTINGS = 3, KEY_PROCESS_ORDERS, KEY_PROCESS_REPORTS };
enum { KEY_PROCESS_ANSWER_MAX = 128 * 1024, KEY_PROCESS_FIELDS_MAX = 4096 };

/* Comes with the client's socket and the server's, and may with a descriptor to close at the end.
 */
struct key_order {
    struct domain target;
    struct trouble_source source;
    bool is_tunnel;   /* else plain HTTP */
    bool is_to_proxy; /* the server's socket leads to a next proxy, which wants these fields */
    char proxy_fields[KEY_PROCESS_FIELDS_MAX];
};

struct key_process;

/* Waits until it has the keys, and has written the authority's folder. `stand_ins` gets NAME=VALUE
 * for each key. It posts to `reports`, as trouble_post() does. NULL on an error. */
struct key_process *key_process_start(struct arena *arena, const struct plan *plan, int reports,
                                      struct strings *stand_ins, struct error *error);
/* `process` may be NULL, here and below. */
bool key_process_inspects(const struct key_process *process, const struct domain *target);
/* Replaces `*server` with a socket that leads through the process. False, with errno, if not. */
bool key_process_insert(const struct key_process *process, struct key_order order,
                        const char *proxy_fields, int *server);
/* For a worker, in place of connection_join(). False, with errno, if the process did not take it.
 */
bool key_process_join(const struct key_process *process, struct key_order order,
                      struct connection *client, struct connection *server);
bool key_process_has_ended(const struct key_process *process);
void key_process_stop(struct key_process *process);
/* Once no worker uses it. */
void key_process_free(struct key_process *process);
