/* Any bytes, as a message and as a stream of events. The tree's reader finds in an accepted message
 * what the skim found. */
#include "fuzz.h"

#include "formats/event_stream.h"
#include "formats/jsonrpc.h"

#include <stdlib.h>
#include <string.h>

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("{\"jsonrpc\":\"2.0\",\"id\":\"a\",\"method\":\"tools/call\",\"params\":{\"name\":"
              "\"b\",\"arguments\":{\"name\":[1,{\"id\":2}]},\"_meta\":{\"" JSONRPC_META
              "protocolVersion\":\"c\"}}}"),
    FUZZ_SEED("{\"result\":{\"name\":\"a\",\"method\":null},\"id\":1e2,\"jsonrpc\":\"2.0\"}"),
    FUZZ_SEED("id: 1\r\nretry: 5\r\ndata: {\r\ndata:}\r\n\r\n: note\n\ndata: b\r\r"),
    {0},
};

static void collect(void *context, struct buffer *data)
{
    buffer_add(context, data->bytes, data->length + 1);
}

static void read_events(const char *bytes, size_t length, size_t step, struct buffer *out)
{
    struct event_stream stream = {.deliver = collect, .context = out, .limit = length};
    for (size_t at = 0; at < length; at += step)
        if (!event_stream_add(&stream, bytes + at, SMALLER(step, length - at)))
            abort();
    event_stream_free(&stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer whole = {0};
    AUTO_BUFFER struct buffer pieces = {0};
    struct error error;
    char *line = arena_copy_bytes(&arena, bytes, length);
    read_events(line, length, length, &whole);
    read_events(line, length, 1, &pieces);
    if (whole.length != pieces.length ||
        memcmp(buffer_text(&whole), buffer_text(&pieces), whole.length) != 0)
        abort();
    struct jsonrpc message = jsonrpc_read(&arena, line, length);
    const struct json *tree = message.fault ? NULL : json_parse(&arena, line, length, &error);
    if (tree && (json_find_repeated_key(tree) || strpbrk(line, "\r\n") ||
                 !text_equal(message.method, json_get_text(tree, "method")) ||
                 !text_equal(message.name, json_get_text(json_get(tree, "params"), "name"))))
        abort();
    return 0;
}
