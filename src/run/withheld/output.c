#include "run/withheld/output.h"

enum { ESCAPE = 0x1b, BELL = 0x07, SHORTEST_LINE = 8 };

void output_end_line(struct output *output)
{
    output->line[output->length] = '\0';
    if (output->length >= SHORTEST_LINE && !output->is_full_screen)
        output->on_line(output->context, output->line);
    output->length = 0;
    output->state = OUTPUT_TEXT;
}

static void keep(struct output *output, char byte)
{
    if (output->length < sizeof output->line - 1)
        output->line[output->length++] = byte;
}

/* The sequence's parameters were kept behind the line until now. */
static void end_sequence(struct output *output, char last)
{
    output->line[output->length] = '\0';
    if (text_equal(output->line + output->sequence_start, "?1049"))
        output->is_full_screen = last == 'h';
    output->length = output->sequence_start;
    output->state = OUTPUT_TEXT;
}

static void take_escaped(struct output *output, char byte)
{
    if (output->state == OUTPUT_ESCAPE) {
        output->sequence_start = output->length;
        output->state = byte == '['                ? OUTPUT_SEQUENCE
                        : byte == ']'              ? OUTPUT_STRING
                        : byte > ' ' && byte < '0' ? OUTPUT_ESCAPE
                                                   : OUTPUT_TEXT;
    } else if (output->state == OUTPUT_STRING) {
        output->state = byte == BELL ? OUTPUT_TEXT : byte == ESCAPE ? OUTPUT_ESCAPE : OUTPUT_STRING;
    } else if (byte >= '@') {
        end_sequence(output, byte);
    } else {
        keep(output, byte);
    }
}

void output_add(struct output *output, const char *bytes, size_t length)
{
    output->is_in_line |= !bytes;
    for (size_t i = 0; bytes && i < length; i++) {
        char byte = bytes[i];
        if (byte == '\n' || byte == '\r') {
            output->is_in_line &= byte != '\n';
            output_end_line(output);
        } else if (output->state != OUTPUT_TEXT) {
            take_escaped(output, byte);
        } else if (byte == ESCAPE) {
            output->state = OUTPUT_ESCAPE;
        } else {
            output->is_in_line = true;
            if (byte)
                keep(output, byte);
        }
    }
}
