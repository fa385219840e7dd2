#include "network/dial.h"

#include "base/tcp.h"
#include "network/worker.h"

#include <netdb.h>

enum { HEAD_START_MS = 250, CONNECT_TIMEOUT_MS = 30 * 1000 };

const char *dial_resolve(const struct domain *domain, struct addresses *addresses)
{
    *addresses = (struct addresses){.items = {domain->address}, .count = domain->is_address};
    if (domain->is_address)
        return NULL;
    struct addrinfo *found;
    int failure =
        getaddrinfo(domain->name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        return gai_strerror(failure);
    /* One cursor for the preferred family, one for the other. */
    const struct addrinfo *next[2] = {found, found};
    for (int family = 0; (next[0] || next[1]) && addresses->count < DIAL_ADDRESSES_MAX;
         family ^= 1) {
        while (next[family] && (next[family]->ai_family != found->ai_family) != family)
            next[family] = next[family]->ai_next;
        if (!next[family])
            continue;
        addresses->count +=
            address_from_socket(next[family]->ai_addr, &addresses->items[addresses->count]);
        next[family] = next[family]->ai_next;
    }
    freeaddrinfo(found);
    return addresses->count ? NULL : "it has no address";
}

struct race {
    struct pollfd tries[DIAL_ADDRESSES_MAX + 1];
    size_t started;
    size_t running;
    int cause;
};

static void note_failure(struct race *race)
{
    /* That one family has no route says less than what the other met. */
    if (!race->cause || race->cause == ENETUNREACH)
        race->cause = errno;
}

static int find_winner(struct race *race)
{
    for (struct pollfd *try = race->tries; try < race->tries + race->started; try++) {
        if (try->fd < 0 || !try->revents)
            continue;
        if (tcp_is_connected(try->fd))
            return fd_take(&try->fd);
        note_failure(race);
        fd_close(&try->fd);
        race->running--;
    }
    return -1;
}

int dial_connect(const struct addresses *addresses, uint16_t port)
{
    struct race race = {0};
    int winner = -1;
    while (winner < 0 && (race.running || race.started < addresses->count)) {
        if (race.started < addresses->count) {
            int fd = tcp_begin_connect(&addresses->items[race.started], port);
            race.tries[race.started++] = (struct pollfd){.fd = fd, .events = POLLOUT};
            if (fd < 0) {
                note_failure(&race);
                continue;
            }
            race.running++;
        }
        bool is_last = race.started == addresses->count;
        if (worker_poll(race.tries, race.started, is_last ? CONNECT_TIMEOUT_MS : HEAD_START_MS)) {
            winner = find_winner(&race);
        } else if (is_last) {
            race.cause = ETIMEDOUT;
            break;
        }
    }
    for (size_t i = 0; i < race.started; i++)
        fd_close(&race.tries[i].fd);
    errno = race.cause;
    return winner;
}

int dial_loopback(uint16_t port)
{
    return dial_connect(&(struct addresses){{tcp_loopbacks[0], tcp_loopbacks[1]}, 2}, port);
}
