#include "formats/event_stream.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_RETRY_MS = 60000 };

static const char *value_of(const struct buffer *line, const char *field)
{
    const char *value = text_after(buffer_text(line), field);
    return value && *value == ' ' ? value + 1 : value;
}

static void end_line(struct event_stream *stream)
{
    const char *value;
    if (!stream->line.length) {
        if (stream->data.length)
            stream->deliver(stream->context, &stream->data);
        buffer_free(&stream->data);
    } else if ((value = value_of(&stream->line, "data:"))) {
        buffer_add(&stream->data, " ", !!stream->data.length);
        buffer_add(&stream->data, value,
                   stream->line.length - (size_t)(value - stream->line.bytes));
    } else if ((value = value_of(&stream->line, "id:"))) {
        buffer_truncate(&stream->last_id, 0);
        buffer_add_text(&stream->last_id, value);
    } else if ((value = value_of(&stream->line, "retry:"))) {
        stream->retry_ms = (unsigned)SMALLER(strtoul(value, NULL, 10), LONGEST_RETRY_MS + 0UL);
    }
    buffer_truncate(&stream->line, 0);
}

bool event_stream_add(struct event_stream *stream, const char *bytes, size_t length)
{
    for (size_t start = 0, end; start < length; start = end + 1) {
        for (end = start; end < length && bytes[end] != '\n' && bytes[end] != '\r';)
            end++;
        bool ends_pair = stream->follows_return && bytes[start] == '\n';
        stream->follows_return = end < length && bytes[end] == '\r';
        buffer_add(&stream->line, bytes + start, end - start);
        if (stream->line.length + stream->data.length > stream->limit)
            return false;
        if (end < length && !ends_pair)
            end_line(stream);
    }
    return true;
}

void event_stream_restart(struct event_stream *stream)
{
    buffer_free(&stream->line);
    buffer_free(&stream->data);
}

void event_stream_free(struct event_stream *stream)
{
    event_stream_restart(stream);
    buffer_free(&stream->last_id);
}
