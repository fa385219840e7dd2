#include "guest/confine/spread.h"

void spread_plan(struct spread *spread)
{
    *spread = (struct spread){0};
    int processor = sched_getcpu();
    if (processor < 0 || sched_getaffinity(0, sizeof spread->all, &spread->all) < 0)
        return;
    CPU_SET(processor, &spread->here);
    CPU_XOR(&spread->elsewhere, &spread->all, &spread->here);
}

void spread_move(pid_t task, const cpu_set_t *processors)
{
    if (CPU_COUNT(processors))
        sched_setaffinity(task, sizeof *processors, processors);
}
