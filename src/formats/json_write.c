#include "formats/json.h"

#include "base/unicode.h"

#include <string.h>
#include <yajl/yajl_gen.h>

static void add_escape(struct buffer *out, uint32_t point)
{
    if (point > 0xffff) {
        buffer_format(out, "\\u%04x", UNICODE_HIGH_SURROGATE + ((point - 0x10000) >> 10));
        point = UNICODE_LOW_SURROGATE + (point & 0x3ff);
    }
    buffer_format(out, "\\u%04x", point);
}

/* yajl escapes only the controls below the space, and hands on each run between them whole. */
static void append(void *out, const char *bytes, size_t length)
{
    size_t copied = 0;
    for (size_t at = 0; at < length;) {
        if ((unsigned char)bytes[at] < 0x7f) {
            at++;
            continue;
        }
        size_t step = text_utf8_length(bytes + at, length - at);
        uint32_t point = step ? unicode_decode(bytes + at, step) : 0;
        if (step && !unicode_needs_escape(point, 0)) {
            at += step;
            continue;
        }
        buffer_add(out, bytes + copied, at - copied);
        if (step)
            add_escape(out, point);
        else
            buffer_add_text(out, "\xef\xbf\xbd");
        copied = at += LARGER(step, 1);
    }
    buffer_add(out, bytes + copied, length - copied);
}

static void write_string(yajl_gen generator, const char *text, size_t length)
{
    yajl_gen_string(generator, (const unsigned char *)text, length);
}

static void write_value(yajl_gen generator, const struct json *value)
{
    switch (value->type) {
    case JSON_NULL:
        yajl_gen_null(generator);
        break;
    case JSON_BOOL:
        yajl_gen_bool(generator, value->truth);
        break;
    case JSON_NUMBER:
        yajl_gen_number(generator, value->text, value->length);
        break;
    case JSON_STRING:
        write_string(generator, value->text, value->length);
        break;
    case JSON_ARRAY:
        yajl_gen_array_open(generator);
        JSON_EACH (member, value)
            write_value(generator, member);
        yajl_gen_array_close(generator);
        break;
    case JSON_OBJECT:
        yajl_gen_map_open(generator);
        JSON_EACH (member, value) {
            write_string(generator, member->key, strlen(member->key));
            write_value(generator, member);
        }
        yajl_gen_map_close(generator);
        break;
    }
}

void json_write(const struct json *value, enum json_style style, struct buffer *out)
{
    yajl_gen generator = yajl_gen_alloc(NULL);
    yajl_gen_config(generator, yajl_gen_print_callback, append, out);
    yajl_gen_config(generator, yajl_gen_beautify, style == JSON_INDENTED);
    yajl_gen_config(generator, yajl_gen_indent_string, "  ");
    write_value(generator, value);
    yajl_gen_free(generator);
    if (style == JSON_ONE_LINE)
        buffer_add_char(out, '\n');
}
