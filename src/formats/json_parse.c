#include "formats/json.h"

#include "base/file.h"
#include "base/unicode.h"
#include "formats/json_mistake.h"

#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

struct json_parse_reader {
    struct arena *arena;
    yajl_handle parser;
    const char *text;
    size_t length;
    size_t counted; /* lines are counted up to here */
    unsigned line;
    const char *key;
    struct json *root;
    struct json *open[JSON_MAX_DEPTH];
    size_t depth;
    size_t values_left;
    const char *refusal;
};

static void count_lines(struct json_parse_reader *reader, size_t offset)
{
    for (; reader->counted < SMALLER(offset, reader->length); reader->counted++)
        reader->line += reader->text[reader->counted] == '\n';
}

static struct json *add(struct json_parse_reader *reader, enum json_type type)
{
    struct json *value = json_new(reader->arena, type);
    count_lines(reader, yajl_get_bytes_consumed(reader->parser));
    value->line = reader->line;
    value->offset = reader->counted;
    if (reader->depth)
        json_put(reader->open[reader->depth - 1], NULL, value)->key = reader->key;
    else
        reader->root = value;
    reader->key = NULL;
    if (!reader->values_left--)
        reader->refusal = "it holds too many values";
    return value;
}

static int add_text(struct json_parse_reader *reader, enum json_type type, const void *text,
                    size_t length)
{
    struct json *value = add(reader, type);
    value->text = arena_copy_bytes(reader->arena, text, length);
    value->length = length;
    return !reader->refusal;
}

static int add_parent(struct json_parse_reader *reader, enum json_type type)
{
    if (reader->depth == JSON_MAX_DEPTH) {
        reader->refusal = "nested more than 64 levels deep";
        return 0;
    }
    struct json *parent = add(reader, type);
    reader->open[reader->depth++] = parent;
    return !reader->refusal;
}

static int on_null(void *context)
{
    add(context, JSON_NULL);
    return !((struct json_parse_reader *)context)->refusal;
}

static int on_bool(void *context, int truth)
{
    add(context, JSON_BOOL)->truth = truth;
    return !((struct json_parse_reader *)context)->refusal;
}

static int on_number(void *context, const char *text, size_t length)
{
    return add_text(context, JSON_NUMBER, text, length);
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
    return add_text(context, JSON_STRING, text, length);
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
    struct json_parse_reader *reader = context;
    /* Cut at the NUL, it would pass for another key. */
    if (memchr(text, '\0', length))
        reader->refusal = "a key holds a NUL";
    reader->key = arena_copy_bytes(reader->arena, text, length);
    return !reader->refusal;
}

static int on_object(void *context)
{
    return add_parent(context, JSON_OBJECT);
}

static int on_array(void *context)
{
    return add_parent(context, JSON_ARRAY);
}

static int on_end(void *context)
{
    ((struct json_parse_reader *)context)->depth--;
    return 1;
}

static void describe(struct json_parse_reader *reader, size_t offset, struct error *error)
{
    unsigned char *said = yajl_get_error(reader->parser, 0, NULL, 0);
    const char *cause = said ? (const char *)said : "not JSON";
    const char *colon = strstr(cause, "error: ");
    cause = reader->refusal ? reader->refusal : colon ? colon + strlen("error: ") : cause;
    cause = arena_copy_bytes(reader->arena, cause, strcspn(cause, ".\n"));
    yajl_free_error(reader->parser, said);
    count_lines(reader, offset ? offset - 1 : 0);

    const char *text = arena_copy_bytes(reader->arena, reader->text, reader->length);
    const char *place;
    const char *mistake = json_mistake_find(reader->arena, text, &place);
    struct json_parse_reader counter = {.text = text, .length = reader->length, .line = 1};
    count_lines(&counter, mistake ? (size_t)(place - text) : 0);
    /* A mistake further on is not what stopped the parser, unless it stopped before any value. */
    if (mistake && !reader->refusal && (counter.line <= reader->line || !reader->root))
        error_set(error, "line %u: %s", counter.line, mistake);
    else
        error_set(error, "line %u: %s", reader->line, cause);
}

/* The first of the 1,024 surrogates that an escape at `at` is among, if it is one. */
static unsigned long surrogate_kind(const char *at, const char *end)
{
    char digits[5] = {0};
    if (end - at >= 6 && at[0] == '\\' && at[1] == 'u')
        memcpy(digits, at + 2, 4);
    return strtoul(digits, NULL, 16) & ~0x3ffUL;
}

/* yajl would merge half a pair with the escape after it, which another reader still sees. */
static bool check_surrogates(struct json_parse_reader *reader, struct error *error)
{
    const char *end = reader->text + reader->length;
    for (const char *at = reader->text; at < end && (at = memchr(at, '\\', (size_t)(end - at)));) {
        unsigned long kind = surrogate_kind(at, end);
        if (kind == UNICODE_HIGH_SURROGATE &&
            surrogate_kind(at + 6, end) == UNICODE_LOW_SURROGATE) {
            at += 12;
        } else if (kind == UNICODE_HIGH_SURROGATE || kind == UNICODE_LOW_SURROGATE) {
            count_lines(reader, (size_t)(at - reader->text));
            return error_set(error, "line %u: %.6s is half of a surrogate pair, and no character",
                             reader->line, at);
        } else {
            at += SMALLER(end - at, 2);
        }
    }
    return true;
}

struct json *json_parse_at_most(struct arena *arena, const char *text, size_t length, size_t values,
                                struct error *error)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_bool,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    struct json_parse_reader reader = {
        .arena = arena, .text = text, .length = length, .line = 1, .values_left = values};
    if (!check_surrogates(&reader, error))
        return NULL;
    reader.parser = yajl_alloc(&callbacks, NULL, &reader);
    struct json *root = NULL;
    if (yajl_parse(reader.parser, (const unsigned char *)text, length) != yajl_status_ok)
        describe(&reader, yajl_get_bytes_consumed(reader.parser), error);
    else if (yajl_complete_parse(reader.parser) != yajl_status_ok)
        describe(&reader, length, error);
    else
        root = reader.root;
    yajl_free(reader.parser);
    return root;
}

struct json *json_parse(struct arena *arena, const char *text, size_t length, struct error *error)
{
    return json_parse_at_most(arena, text, length, SIZE_MAX, error);
}

struct json *json_parse_file(struct arena *arena, const char *path, size_t limit)
{
    size_t length;
    struct error ignored;
    const char *text = file_read(arena, path, limit, &length);
    return text ? json_parse(arena, text, length, &ignored) : NULL;
}
