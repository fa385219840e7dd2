#include "run/sandbox/peer.h"

void peer_lose(struct peer *peer, const char *format, ...)
{
    if (peer->lost)
        return;
    AUTO_ARENA struct arena scratch = {0};
    va_list arguments;
    va_start(arguments, format);
    error_set(&peer->fault, "%s", arena_vformat(&scratch, format, arguments));
    va_end(arguments);
    peer->lost = true;
}

bool peer_on_failed(void *peer, struct message *message)
{
    AUTO_ARENA struct arena scratch = {0};
    peer_lose(peer, "%s", wire_get_text(&message->payload, &scratch));
    return wire_is_whole(&message->payload);
}
