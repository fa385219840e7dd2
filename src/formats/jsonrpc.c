#include "formats/jsonrpc.h"

#include "base/checksum.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

enum { MOST_DEPTH = 1000, LONGEST_FIELD = 65536, NAMED_DEPTH = 3 };

struct skim {
    struct arena *arena;
    struct jsonrpc *message;
    yajl_handle parser;
    size_t depth;
    const char *path[NAMED_DEPTH]; /* the keys on the way here, as far as they matter */
    struct buffer sums;            /* of the keys of the open objects */
    size_t first_sum[MOST_DEPTH];
    size_t meta_start;
    unsigned outcomes; /* results and errors */
    bool has_version;
};

static const char *const known_keys[NAMED_DEPTH][7] = {
    {"jsonrpc", "id", "method", "params", "result", "error"},
    {"name", "uri", "requestId", "_meta"},
    {JSONRPC_META "protocolVersion"}};

static int fault(struct skim *skim, const char *text)
{
    skim->message->fault = skim->message->fault ?: text;
    return 1; /* the id may still come */
}

static bool is_at(const struct skim *skim, size_t depth, const char *key)
{
    return skim->depth == depth && text_equal(skim->path[depth - 1], key);
}

/* As Go's reader compares keys. */
static bool resembles(const unsigned char *text, size_t length, const char *key)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] != '_' && text[i] != '-' && (!*key || tolower(text[i]) != *key++))
            return false;
    return !*key;
}

static int skim_key(void *context, const unsigned char *text, size_t length)
{
    struct skim *skim = context;
    uint64_t sum = checksum_add(0, text, length);
    buffer_add(&skim->sums, &sum, sizeof sum);
    size_t level = skim->depth - 1;
    if (level >= NAMED_DEPTH || (level == 1 && !text_equal(skim->path[0], "params")) ||
        (level == 2 && !text_equal(skim->path[1], "_meta")))
        return 1;
    for (size_t i = level; i < NAMED_DEPTH; i++)
        skim->path[i] = NULL;
    for (const char *const *key = known_keys[level]; *key; key++)
        if (strlen(*key) == length && !memcmp(*key, text, length))
            skim->path[level] = *key;
        else if (resembles(text, length, *key))
            fault(skim, "a key is misspelt");
    for (size_t i = 0; level < 2 && i < length; i++)
        if (!text[i] || (!level && text[i] > '~'))
            fault(skim, "a key is misspelt");
    skim->message->is_error |= is_at(skim, 1, "error");
    skim->outcomes += is_at(skim, 1, "error") || is_at(skim, 1, "result");
    return 1;
}

static const char **field_at(const struct skim *skim)
{
    struct jsonrpc *message = skim->message;
    return is_at(skim, 1, "id")               ? &message->id
           : is_at(skim, 1, "method")         ? &message->method
           : is_at(skim, 2, "name")           ? &message->name
           : is_at(skim, 2, "uri")            ? &message->uri
           : is_at(skim, 2, "requestId")      ? &message->cancelled
           : is_at(skim, 3, known_keys[2][0]) ? &message->revision
                                              : NULL;
}

static int skim_value(struct skim *skim, enum json_type type, const void *text, size_t length)
{
    const char **field = field_at(skim);
    bool is_id = field == &skim->message->id || field == &skim->message->cancelled;
    skim->has_version |= is_at(skim, 1, "jsonrpc") && length == 3 && !memcmp(text, "2.0", 3);
    if (!field || *field)
        return 1;
    if (type != JSON_STRING && !(is_id && type == JSON_NUMBER))
        return skim->depth == 1 ? fault(skim, "its id or its method has the wrong type") : 1;
    if (length > LONGEST_FIELD || memchr(text, '\0', length))
        return fault(skim, "a name in it is too long, or holds a NUL");
    *field = arena_copy_bytes(skim->arena, text, length);
    if (is_id && type == JSON_STRING) {
        AUTO_BUFFER struct buffer quoted = {0};
        json_write(json_new_text(skim->arena, *field), JSON_ONE_LINE, &quoted);
        *field = arena_copy_bytes(skim->arena, quoted.bytes, quoted.length - 1);
    }
    return 1;
}

static int skim_string(void *context, const unsigned char *text, size_t length)
{
    return skim_value(context, JSON_STRING, text, length);
}

static int skim_number(void *context, const char *text, size_t length)
{
    return skim_value(context, JSON_NUMBER, text, length);
}

static int skim_bool(void *context, UNUSED int truth)
{
    return skim_value(context, JSON_BOOL, "", 0);
}

static int skim_open(void *context)
{
    struct skim *skim = context;
    if (skim->depth == MOST_DEPTH)
        return !fault(skim, "it is nested more than 1000 levels deep");
    skim_value(skim, JSON_OBJECT, "", 0);
    if (is_at(skim, 2, "_meta"))
        skim->meta_start = yajl_get_bytes_consumed(skim->parser) - 1;
    if (skim->depth < NAMED_DEPTH)
        skim->path[skim->depth] = NULL;
    skim->first_sum[skim->depth++] = skim->sums.length;
    return 1;
}

static int skim_array(void *context)
{
    struct skim *skim = context;
    return skim->depth ? skim_open(skim)
                       : !fault(skim, "it is a batch; send each message on a line of its own");
}

static int compare_sums(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(uint64_t));
}

static int skim_close(void *context)
{
    struct skim *skim = context;
    const size_t size = sizeof(uint64_t);
    size_t first = skim->first_sum[--skim->depth];
    size_t count = (skim->sums.length - first) / size;
    if (count > 1)
        qsort(skim->sums.bytes + first, count, size, compare_sums);
    for (size_t at = first; at + size < skim->sums.length; at += size)
        if (!compare_sums(skim->sums.bytes + at, skim->sums.bytes + at + size))
            fault(skim, "a key is repeated");
    buffer_truncate(&skim->sums, first);
    if (is_at(skim, 2, "_meta") && !skim->message->meta)
        skim->message->meta =
            arena_copy_bytes(skim->arena, skim->message->bytes + skim->meta_start,
                             yajl_get_bytes_consumed(skim->parser) - skim->meta_start);
    return 1;
}

struct jsonrpc jsonrpc_read(struct arena *arena, char *line, size_t length)
{
    static const yajl_callbacks callbacks = {.yajl_boolean = skim_bool,
                                             .yajl_number = skim_number,
                                             .yajl_string = skim_string,
                                             .yajl_start_map = skim_open,
                                             .yajl_map_key = skim_key,
                                             .yajl_end_map = skim_close,
                                             .yajl_start_array = skim_array,
                                             .yajl_end_array = skim_close};
    struct jsonrpc message = {.bytes = line, .length = length, .code = JSONRPC_BAD_MESSAGE};
    if (!line) {
        message.fault = "it is longer than 64 MiB";
        return message;
    }
    struct skim skim = {.arena = arena, .message = &message};
    skim.parser = yajl_alloc(&callbacks, NULL, &skim);
    if ((yajl_parse(skim.parser, (unsigned char *)line, length) != yajl_status_ok ||
         yajl_complete_parse(skim.parser) != yajl_status_ok) &&
        !message.fault) {
        message.fault = "it is not JSON";
        message.code = JSONRPC_NOT_JSON;
    }
    yajl_free(skim.parser);
    buffer_free(&skim.sums);
    if (!skim.has_version || skim.outcomes + !!message.method != 1)
        fault(&skim, "it is no request, notification or response of JSON-RPC 2.0");
    /* Python's reader would end a line there, and could find a second message in this one. */
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)line[i] < ' ')
            line[i] = ' ';
    return message;
}

bool jsonrpc_is_same_id(const char *one, const char *other)
{
    if (!one || !other || *one == '"' || *other == '"')
        return one && text_equal(one, other);
    return !islessgreater(strtod(one, NULL), strtod(other, NULL));
}

static void write_message(struct buffer *out, const char *id, const struct json *members)
{
    buffer_add_text(out, "{\"jsonrpc\":\"2.0\"");
    if (id)
        buffer_format(out, ",\"id\":%s", id);
    size_t brace = out->length;
    json_write(members, JSON_ONE_LINE, out);
    out->bytes[brace] = ',';
}

void jsonrpc_write(struct buffer *out, const char *id, const char *key, const struct json *value)
{
    AUTO_ARENA struct arena arena = {0};
    struct json *members = json_new(&arena, JSON_OBJECT);
    json_put(members, key, json_copy(&arena, value));
    write_message(out, id ?: "null", members);
}

void jsonrpc_write_request(struct buffer *out, const char *id, const char *method,
                           const struct json *params)
{
    AUTO_ARENA struct arena arena = {0};
    struct json *members = json_new(&arena, JSON_OBJECT);
    json_put_text(&arena, members, "method", method);
    if (params)
        json_put(members, "params", json_copy(&arena, params));
    write_message(out, id, members);
}

void jsonrpc_write_result(struct buffer *out, const char *id, const struct json *result)
{
    jsonrpc_write(out, id, "result", result);
}

void jsonrpc_write_error(struct buffer *out, const char *id, int code, const char *text)
{
    AUTO_ARENA struct arena arena = {0};
    struct json *error = json_new(&arena, JSON_OBJECT);
    json_put_integer(&arena, error, "code", code);
    json_put_text(&arena, error, "message", arena_format(&arena, "qodersbx: %s", text));
    jsonrpc_write(out, id, "error", error);
}

struct json *jsonrpc_tool_result(struct arena *arena, const char *text, bool is_error)
{
    struct json *result = json_new(arena, JSON_OBJECT);
    struct json *part = json_put_object(arena, json_put_array(arena, result, "content"), NULL);
    json_put_text(arena, part, "type", "text");
    json_put_text(arena, part, "text", text);
    json_put_bool(arena, result, "isError", is_error);
    return result;
}
