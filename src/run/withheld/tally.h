/* Tells of each withheld thing once, and keeps a command from filling the screen with them. */
#pragma once

#include "base/event.h"
#include "base/text.h"

/* One for each command. A zeroed one is ready. */
struct tally {
    struct strings told; /* each kind and target */
};

bool tally_is_full(const struct tally *tally);
/* Whether an EVENT_WITHHELD is to be passed on. Past the first few it loses its line. */
bool tally_admit(struct arena *arena, struct tally *tally, struct event *event);
