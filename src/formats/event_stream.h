/* Server-sent events, read as they come. */
#pragma once

#include "base/buffer.h"

struct event_stream {
    /* Set first. The data's lines are joined by spaces, and are the listener's to change. */
    void (*deliver)(void *context, struct buffer *data);
    void *context;
    size_t limit; /* of one event */

    struct buffer last_id;
    unsigned retry_ms; /* 0 until the server says */
    struct buffer line;
    struct buffer data;
    bool follows_return;
};

/* False once an event is past the limit. */
bool event_stream_add(struct event_stream *stream, const char *bytes, size_t length);
/* Forgets an event that was cut off, before the stream is opened again. */
void event_stream_restart(struct event_stream *stream);
void event_stream_free(struct event_stream *stream);
