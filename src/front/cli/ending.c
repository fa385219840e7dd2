#include "front/cli/ending.h"

#include "base/event.h"
#include "base/units.h"
#include "runtimes/runtime.h"

#include <signal.h>

int ending_status(struct arena *arena, const struct limits *limits, const struct outcome *outcome)
{
    if (outcome->limits_hit & ENFORCES_MEMORY)
        event_warning("the command ran out of memory: --memory is %s",
                      units_size(arena, limits->memory_bytes));
    if (outcome->limits_hit & ENFORCES_PIDS)
        event_warning("the command could start no more processes: --pids is %u", limits->pids);
    if (!outcome->timed_out)
        return (int)outcome->status;
    event_warning("the command was ended: --timeout is %s", units_time(arena, limits->timeout_ms));
    return STATUS_TIMEOUT;
}

bool ending_is_plain_failure(const struct outcome *outcome)
{
    return outcome->status && !outcome->signalled && !outcome->timed_out && !outcome->limits_hit;
}

void ending_repeat_interrupt(const struct command_end *end)
{
    if (!end->outcome.signalled || end->outcome.status != STATUS_SIGNALLED + SIGINT)
        return;
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    signal(SIGINT, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
    /* In raw mode the terminal told nobody, and a script that waits for us must hear it too. */
    kill(end->by_keyboard ? 0 : getpid(), SIGINT);
}
