#include "front/mcp/mcp_headers.h"

#include "formats/base64.h"

#include <string.h>

#define MARK "x-mcp-header"

static const struct json *parse(struct arena *arena, const struct jsonrpc *message)
{
    struct error ignored;
    return json_parse_at_most(arena, message->bytes, message->length, JSONRPC_MOST_VALUES,
                              &ignored);
}

void mcp_headers_learn(struct mcp_headers *headers, const struct jsonrpc *response)
{
    AUTO_ARENA struct arena arena = {0};
    JSON_EACH (tool, json_get(json_get(parse(&arena, response), "result"), "tools")) {
        AUTO_BUFFER struct buffer text = {0};
        const char *name = json_get_text(tool, "name");
        if (!name || !json_get(tool, "inputSchema"))
            continue;
        json_write(json_get(tool, "inputSchema"), JSON_ONE_LINE, &text);
        const char *known = map_get(&headers->schemas, name);
        if ((known || strstr(buffer_text(&text), MARK)) && !text_equal(known, buffer_text(&text)))
            map_put(&headers->arena, &headers->schemas, arena_copy(&headers->arena, name),
                    buffer_copy(&headers->arena, &text));
    }
}

static void add(struct arena *arena, struct strings *list, const char *name, const char *value,
                size_t length)
{
    bool is_plain = length && *value != ' ' && value[length - 1] != ' ' &&
                    !text_starts_with(value, "=?base64?");
    for (size_t i = 0; i < length; i++)
        is_plain &= value[i] >= ' ' && value[i] <= '~';
    strings_add(arena, list,
                is_plain ? arena_format(arena, "%s: %s", name, value)
                         : arena_format(arena, "%s: =?base64?%s?=", name,
                                        base64_encode(arena, value, length)));
}

static void add_arguments(struct arena *arena, struct strings *list, const struct json *schema,
                          const struct json *arguments)
{
    JSON_EACH (property, json_get(schema, "properties")) {
        const struct json *value = property->key ? json_get(arguments, property->key) : NULL;
        const char *name = json_get_text(property, MARK);
        const char *text = !value                     ? NULL
                           : value->type != JSON_BOOL ? value->text
                           : value->truth             ? "true"
                                                      : "false";
        if (text && name && !name[text_name_length(name, "!#$%&'*+-.^_`|~")])
            add(arena, list, arena_format(arena, "Mcp-Param-%s", name), text,
                value->text ? value->length : strlen(text));
        add_arguments(arena, list, property, value);
    }
}

struct strings mcp_headers_for(struct arena *arena, const struct mcp_headers *headers,
                               const struct jsonrpc *message)
{
    struct strings list = {0};
    struct error ignored;
    const char *name = message->name ?: message->uri;
    if (!message->revision || !message->method)
        return list;
    add(arena, &list, "MCP-Protocol-Version", message->revision, strlen(message->revision));
    add(arena, &list, "Mcp-Method", message->method, strlen(message->method));
    if (name)
        add(arena, &list, "Mcp-Name", name, strlen(name));
    const char *schema =
        name && text_equal(message->method, "tools/call") ? map_get(&headers->schemas, name) : NULL;
    if (schema)
        add_arguments(arena, &list, json_parse(arena, schema, strlen(schema), &ignored),
                      json_get(json_get(parse(arena, message), "params"), "arguments"));
    return list;
}
