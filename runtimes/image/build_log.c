#include "runtimes/image/build_log.h"

#include "base/event.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LINE_LIMIT = 400, TAIL_LIMIT = 1200, ESCAPE = 033 };

/* Builders colour what a step writes to its standard error. */
static void strip_colours(struct buffer *line)
{
    size_t kept = 0;
    for (size_t i = 0; i < line->length; i++) {
        if (line->bytes[i] == ESCAPE && line->bytes[i + 1] == '[')
            i += 2 + strspn(line->bytes + i + 2, "0123456789;");
        else
            line->bytes[kept++] = line->bytes[i];
    }
    buffer_truncate(line, kept);
}

/* "Step 2/5 : RUN make", or with its stage, "[1/2] STEP 2/5: RUN make" */
static void note_step(struct build_log *log, const char *line)
{
    if (*line == '[')
        line += strspn(line, "[0123456789/] ");
    if (strncasecmp(line, "step ", 5) != 0)
        return;
    char *end;
    unsigned step = (unsigned)strtoul(line + 5, &end, 10);
    if (*end != '/' || !step)
        return;
    log->step = step - 1;
    log->steps = (unsigned)strtoul(end + 1, NULL, 10);
    AUTO_ARENA struct arena scratch = {0};
    event_emit(&(struct event){.type = EVENT_NOTICE,
                               .audience = AUDIENCE_NO_TERMINAL,
                               .text = arena_format(&scratch, "%.100s", line)});
}

static void end_line(struct build_log *log)
{
    strip_colours(&log->partial);
    const char *line = buffer_text(&log->partial);
    struct buffer *tail = &log->tail;
    if (*line) {
        note_step(log, line);
        event_progress(line, log->step, log->steps);
        buffer_format(tail, "\n%s", line);
    }
    while (tail->length > TAIL_LIMIT)
        buffer_consume(tail, 1 + strcspn(tail->bytes + 1, "\n"));
    buffer_truncate(&log->partial, 0);
}

void build_log_add(struct build_log *log, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r')
            end_line(log);
        else if (bytes[i] && log->partial.length < LINE_LIMIT)
            buffer_add_char(&log->partial, bytes[i]);
    }
}

bool build_log_explain(struct build_log *log, struct error *error)
{
    end_line(log);
    if (log->tail.length)
        error_append(error, "its last lines were:%s", log->tail.bytes);
    return false;
}

void build_log_free(struct build_log *log)
{
    buffer_free(&log->partial);
    buffer_free(&log->tail);
}
