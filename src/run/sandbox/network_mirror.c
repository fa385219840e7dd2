#include "run/sandbox/network_mirror.h"

#include "network/host_network.h"
#include "network/port_claim.h"

#include <stdlib.h>

enum { SCAN_EVERY_MS = 100 };

struct network_mirror {
    struct peer *peer;
    const struct network_settings *settings;
    struct timer timer;
    struct ports shown;
    struct ports yielded;
};

static void show(struct network_mirror *mirror, uint16_t port, bool shows)
{
    if (shows && (ports_have(&mirror->yielded, port) || port_claim_is_held(port)))
        return;
    ports_put(&mirror->shown, port, shows);
    channel_send(mirror->peer->channel, shows ? MESSAGE_LISTEN : MESSAGE_UNLISTEN, port, NULL);
}

static bool scan(struct network_mirror *mirror)
{
    struct ports wanted = {0};
    loop_start_timer(mirror->peer->loop, &mirror->timer, SCAN_EVERY_MS);
    if (!host_network_list_listeners(&wanted))
        return false;
    EACH (port, &mirror->settings->host_ports)
        ports_put(&wanted, port->inside, false);
    EACH (port, &mirror->settings->published)
        ports_put(&wanted, port->inside, false);
    for (size_t word = 0; word < COUNT_OF(wanted.words); word++) {
        for (uint64_t changed = wanted.words[word] ^ mirror->shown.words[word]; changed;
             changed &= changed - 1) {
            uint16_t port = (uint16_t)(word * 64 + (size_t)__builtin_ctzll(changed));
            show(mirror, port, ports_have(&wanted, port));
        }
    }
    return true;
}

static void on_timer(void *mirror)
{
    scan(mirror);
}

struct network_mirror *
network_mirror_new(struct peer *peer, const struct network_settings *settings, struct error *error)
{
    struct network_mirror *mirror = memory_new(sizeof *mirror);
    mirror->peer = peer;
    mirror->settings = settings;
    mirror->timer = (struct timer){.expired = on_timer, .context = mirror};
    if (scan(mirror))
        return mirror;
    error_errno(error, "--network localhost cannot list the host's ports");
    error_append(error, "load the kernel's tcp_diag module, or name each with --host-port");
    network_mirror_free(mirror);
    return NULL;
}

bool network_mirror_shows(const struct network_mirror *mirror, uint16_t port)
{
    /* Another sandbox may have taken the port since the last scan. */
    return mirror && ports_have(&mirror->shown, port) && !port_claim_is_held(port);
}

void network_mirror_yield(struct network_mirror *mirror, uint16_t port)
{
    ports_put(&mirror->shown, port, false);
    ports_put(&mirror->yielded, port, true);
}

void network_mirror_refresh(struct network_mirror *mirror)
{
    mirror->yielded = (struct ports){0};
    scan(mirror);
}

void network_mirror_free(struct network_mirror *mirror)
{
    loop_stop_timer(mirror->peer->loop, &mirror->timer);
    free(mirror);
}
