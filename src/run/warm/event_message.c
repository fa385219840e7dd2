#include "run/warm/event_message.h"

void event_message_send(struct channel *channel, const struct event *event)
{
    const char *texts[] = {event->text, event->kind, event->target, event->remedy};
    AUTO_BUFFER struct buffer payload = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        wire_put_text(&payload, texts[i]);
    wire_put_u32(&payload, event->audience);
    wire_put_u32(&payload, event->is_earlier);
    wire_put_u64(&payload, event->done);
    wire_put_u64(&payload, event->total);
    channel_send(channel, MESSAGE_SAY, event->type, &payload);
}

bool event_message_receive(UNUSED void *context, struct message *message)
{
    AUTO_ARENA struct arena scratch = {0};
    struct event event = {.type = (enum event_type)message->id};
    const char **texts[] = {&event.text, &event.kind, &event.target, &event.remedy};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = wire_get_text(&message->payload, &scratch);
        *texts[i] = *text ? text : NULL;
    }
    event.audience = (enum event_audience)wire_get_u32(&message->payload);
    event.is_earlier = wire_get_u32(&message->payload);
    event.done = wire_get_u64(&message->payload);
    event.total = wire_get_u64(&message->payload);
    if (message->id > EVENT_USED || !wire_is_whole(&message->payload))
        return false;
    event_emit(&event);
    return true;
}
