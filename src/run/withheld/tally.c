#include "run/withheld/tally.h"

enum { MOST_LINES = 5, MOST_EVENTS = 100 };

bool tally_is_full(const struct tally *tally)
{
    return tally->told.count >= MOST_EVENTS;
}

bool tally_admit(struct arena *arena, struct tally *tally, struct event *event)
{
    AUTO_ARENA struct arena scratch = {0};
    const char *key = arena_format(&scratch, "%s %s", event->kind, event->target);
    if (tally_is_full(tally) || strings_contain(&tally->told, key))
        return false;
    strings_add(arena, &tally->told, arena_copy(arena, key));
    if (tally->told.count == MOST_LINES)
        event->text = arena_format(arena, "%s (that makes %d; --events FILE lists any more)",
                                   event->text, MOST_LINES);
    if (tally->told.count > MOST_LINES)
        event->audience = AUDIENCE_PROGRAMS;
    return true;
}
