/* Refusals that were traced to no running call. A background job that tries again and again must
 * not put a line on every call, and one that is refused between two calls must not go unheard. */
#pragma once

#include "base/event.h"
#include "base/text.h"

/* A zeroed one is ready. */
struct strays {
    struct arena arena;
    struct strings seen; /* each kind and target */
    VECTOR(struct event) kept;
};

/* True only the first time for each EVENT_WITHHELD, and never past the first few hundred. */
bool strays_is_new(struct strays *strays, const struct event *event);
void strays_keep(struct strays *strays, const struct event *event);
/* Gives away those that were kept. */
void strays_tell(struct strays *strays, struct event_sink events);
