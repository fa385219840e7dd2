#include "network/live_connections.h"

#include "base/memory.h"
#include "base/reset.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>

struct live_entry {
    struct live_entry *next;
    struct live_connections *owner;
    struct domain target;
    int fd;
    atomic_bool was_cut;
};

struct live_entry *live_connections_enter(struct live_connections *live,
                                          const struct domain *target, int fd)
{
    struct live_entry *entry = memory_new(sizeof *entry);
    pthread_mutex_lock(&live->lock);
    *entry = (struct live_entry){.next = live->first, .owner = live, .target = *target, .fd = fd};
    live->first = entry;
    pthread_mutex_unlock(&live->lock);
    return entry;
}

void live_connections_leave(struct live_entry **entry)
{
    if (!*entry)
        return;
    struct live_connections *live = (*entry)->owner;
    pthread_mutex_lock(&live->lock);
    struct live_entry **link = &live->first;
    while (*link != *entry)
        link = &(*link)->next;
    *link = (*entry)->next;
    pthread_mutex_unlock(&live->lock);
    free(*entry);
    *entry = NULL;
}

bool live_connections_was_cut(const struct live_entry *entry)
{
    return entry && entry->was_cut;
}

size_t live_connections_cut(struct live_connections *live, const struct domain_pattern *pattern)
{
    size_t count = 0;
    pthread_mutex_lock(&live->lock);
    for (struct live_entry *entry = live->first; entry; entry = entry->next) {
        if (entry->was_cut || !domain_matches(pattern, &entry->target))
            continue;
        entry->was_cut = true;
        reset_send(entry->fd);
        shutdown(entry->fd, SHUT_RDWR); /* wakes its worker */
        count++;
    }
    pthread_mutex_unlock(&live->lock);
    return count;
}
