#include "runtimes/docker/build_trace.h"

#include <string.h>

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, MAX_STEP_NAME = 200 };
enum { STATUS_VERTEX = 1, STATUS_LOG = 3, VERTEX_NAME = 3, VERTEX_STARTED = 5, LOG_TEXT = 4 };

struct trace_bytes {
    const char *next;
    size_t left;
};

static bool take_number(struct trace_bytes *message, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; message->left && shift < 64; shift += 7) {
        uint8_t byte = (uint8_t)*message->next++;
        message->left--;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* The number of the next field that holds bytes; 0 at the end. */
static uint64_t take_field(struct trace_bytes *message, struct trace_bytes *field)
{
    for (uint64_t key, value; take_number(message, &key) && take_number(message, &value);) {
        if ((key & 7) == WIRE_NUMBER)
            continue;
        if ((key & 7) != WIRE_BYTES || value > message->left)
            break;
        *field = (struct trace_bytes){message->next, (size_t)value};
        message->next += value;
        message->left -= (size_t)value;
        return key >> 3;
    }
    return 0;
}

/* Its `next` is NULL if there is none. */
static struct trace_bytes field_of(struct trace_bytes message, uint64_t wanted)
{
    struct trace_bytes field;
    for (uint64_t number; (number = take_field(&message, &field));)
        if (number == wanted)
            return field;
    return (struct trace_bytes){0};
}

/* "[builder 2/5] RUN make" is logged as the other builders say it: "Step 2/5 : RUN make". */
static void add_step(struct build_trace *trace, struct trace_bytes vertex)
{
    struct trace_bytes field = field_of(vertex, VERTEX_NAME);
    if (!field.next || !field_of(vertex, VERTEX_STARTED).next)
        return;
    char *name =
        arena_copy_bytes(trace->arena, field.next, SMALLER(field.left, (size_t)MAX_STEP_NAME));
    const char *end = strstr(name, "] ");
    const char *place = end;
    while (place && place > name && strchr("0123456789/", place[-1]))
        place--;
    if (place == end || !map_add(trace->arena, &trace->started, name))
        return;
    const char *line =
        arena_format(trace->arena, "\nStep %.*s :%s\n", (int)(end - place), place, end + 1);
    build_log_add(trace->log, line, strlen(line));
}

void build_trace_add(struct build_trace *trace, const char *bytes, size_t length)
{
    struct trace_bytes message = {bytes, length};
    struct trace_bytes field;
    for (uint64_t number; (number = take_field(&message, &field));) {
        if (number == STATUS_VERTEX)
            add_step(trace, field);
        if (number == STATUS_LOG) {
            struct trace_bytes text = field_of(field, LOG_TEXT);
            build_log_add(trace->log, text.next, text.left);
        }
    }
}
