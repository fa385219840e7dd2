/* What a command leaves running. A child of init sees to it, with the command's ids and streams. */
#pragma once

#include "protocol/setup.h"

enum leftovers_fate {
    LEFTOVERS_STAY,   /* only wait for those that pass on the last of the command's output */
    LEFTOVERS_END,    /* then SIGTERM, and wait for all */
    LEFTOVERS_ENDING, /* they have had SIGTERM already */
};

struct leftovers {
    pid_t session; /* 0 for the whole sandbox */
    enum leftovers_fate fate;
    bool awaits_reader; /* time stands still while the caller is slow to take their output */
};

/* Init kills whatever must not stay once this has exited. */
_Noreturn void leftovers_clean_up(const struct setup *setup, const struct leftovers *leftovers);
