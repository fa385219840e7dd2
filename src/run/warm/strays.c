#include "run/warm/strays.h"

enum { MOST_SEEN = 300 };

bool strays_is_new(struct strays *strays, const struct event *event)
{
    AUTO_ARENA struct arena scratch = {0};
    const char *key = arena_format(&scratch, "%s %s", event->kind, event->target);
    if (strays->seen.count == MOST_SEEN || strings_contain(&strays->seen, key))
        return false;
    strings_add(&strays->arena, &strays->seen, arena_copy(&strays->arena, key));
    return true;
}

void strays_keep(struct strays *strays, const struct event *event)
{
    struct event copy = *event;
    const char **texts[] = {&copy.text, &copy.kind, &copy.target, &copy.remedy};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = *texts[i] ? arena_copy(&strays->arena, *texts[i]) : NULL;
    copy.is_earlier = true;
    PUSH(&strays->arena, &strays->kept, copy);
}

void strays_tell(struct strays *strays, struct event_sink events)
{
    EACH (event, &strays->kept)
        events.listener(events.context, event);
    strays->kept.count = 0;
}
