#include "base/event.h"

#include "base/line.h"

static struct event_sink current;
static _Thread_local bool is_muted;

struct event_sink event_listen(event_listener *listener, void *context)
{
    struct event_sink before = current;
    current = (struct event_sink){listener, context};
    return before;
}

void event_emit(const struct event *event)
{
    if (current.listener && !is_muted)
        current.listener(current.context, event);
}

void event_mute(bool is_on)
{
    is_muted = is_on;
}

void event_say(enum event_type type, const char *format, ...)
{
    AUTO_ARENA struct arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    event_emit(&(struct event){.type = type, .text = arena_vformat(&arena, format, arguments)});
    va_end(arguments);
}

void event_withheld(const char *kind, const char *target, const char *remedy, const char *format,
                    ...)
{
    AUTO_ARENA struct arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    event_emit(
        &(struct event){.type = EVENT_WITHHELD,
                        .text = line_printable(&arena, arena_vformat(&arena, format, arguments)),
                        .kind = kind,
                        .target = target,
                        .remedy = remedy});
    va_end(arguments);
}

void event_cursor(enum event_cursor cursor)
{
    event_emit(
        &(struct event){.type = EVENT_CURSOR, .audience = AUDIENCE_PROGRAMS, .cursor = cursor});
}

void event_progress(const char *label, uint64_t done, uint64_t total)
{
    event_emit(
        &(struct event){.type = EVENT_PROGRESS, .text = label, .done = done, .total = total});
}

void event_progress_end(void)
{
    event_progress(NULL, 0, 0);
}
