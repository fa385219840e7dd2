#include "network/trouble.h"

#include "base/packet.h"
#include "network/worker.h"

#include <fcntl.h>

void trouble_post(void *context, const struct trouble *trouble)
{
    int ends[2] = {-1, -1};
    bool waits = trouble->kind < TROUBLE_REACHED && pipe2(ends, O_CLOEXEC) == 0;
    waits &= packet_send(*(const int *)context, trouble, sizeof *trouble, (int[]){ends[1], -1, -1});
    fd_close(&ends[1]);
    if (waits)
        worker_poll((struct pollfd[2]){{.fd = ends[0]}}, 1, WORKER_NO_TIMEOUT);
    fd_close(&ends[0]);
}
