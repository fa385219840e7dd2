/* The proxy's open connections to servers, so that `qodersbx revoke` can cut them. Any thread. */
#pragma once

#include "formats/domain.h"

#include <pthread.h>

struct live_connections {
    pthread_mutex_t lock;
    struct live_entry *first;
};

struct live_entry *live_connections_enter(struct live_connections *live,
                                          const struct domain *target, int fd);
/* Before the descriptor is closed. Here and below, the entry may be NULL. */
void live_connections_leave(struct live_entry **entry);
bool live_connections_was_cut(const struct live_entry *entry);
/* Returns their number. */
size_t live_connections_cut(struct live_connections *live, const struct domain_pattern *pattern);
