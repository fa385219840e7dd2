/* Cuts a command's output into lines, less a terminal's escape sequences. */
#pragma once

#include "formats/complaint.h"

struct output {
    /* Set by the owner; the rest starts as zero. */
    void (*on_line)(void *context, const char *line);
    void *context;

    char line[COMPLAINT_LINE_SIZE];
    size_t length;
    enum { OUTPUT_TEXT, OUTPUT_ESCAPE, OUTPUT_SEQUENCE, OUTPUT_STRING } state;
    size_t sequence_start;
    bool is_in_line;     /* text has come since the last newline */
    bool is_full_screen; /* an editor or a pager shows text, and is not to be written over */
};

/* `bytes` is NULL for those that went by unread. */
void output_add(struct output *output, const char *bytes, size_t length);
/* For a last line with no newline. */
void output_end_line(struct output *output);
