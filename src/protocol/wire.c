#include "protocol/wire.h"

#include <endian.h>
#include <string.h>

void wire_put_u32(struct buffer *payload, uint32_t number)
{
    uint32_t bytes = htole32(number);
    buffer_add(payload, &bytes, sizeof bytes);
}

void wire_put_u64(struct buffer *payload, uint64_t number)
{
    uint64_t bytes = htole64(number);
    buffer_add(payload, &bytes, sizeof bytes);
}

void wire_put_bytes(struct buffer *payload, const void *bytes, size_t length)
{
    buffer_add(payload, bytes, length);
}

void wire_put_text(struct buffer *payload, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    wire_put_u32(payload, (uint32_t)length);
    buffer_add(payload, text, length);
}

void wire_put_strings(struct buffer *payload, const struct strings *list)
{
    wire_put_u32(payload, (uint32_t)list->count);
    EACH (item, list)
        wire_put_text(payload, *item);
}

const void *wire_take(struct wire *wire, size_t length)
{
    wire->broken |= length > wire->left;
    if (wire->broken)
        return NULL;
    const void *start = wire->next;
    wire->next += length;
    wire->left -= length;
    return start;
}

void wire_get_bytes(struct wire *wire, void *bytes, size_t length)
{
    const void *start = wire_take(wire, length);
    if (start)
        memcpy(bytes, start, length);
    else
        memset(bytes, 0, length);
}

uint32_t wire_get_u32(struct wire *wire)
{
    uint32_t bytes;
    wire_get_bytes(wire, &bytes, sizeof bytes);
    return le32toh(bytes);
}

uint64_t wire_get_u64(struct wire *wire)
{
    uint64_t bytes;
    wire_get_bytes(wire, &bytes, sizeof bytes);
    return le64toh(bytes);
}

const char *wire_get_text(struct wire *wire, struct arena *arena)
{
    size_t length = wire_get_u32(wire);
    const void *start = wire_take(wire, length);
    return start ? arena_copy_bytes(arena, start, length) : "";
}

struct strings wire_get_strings(struct wire *wire, struct arena *arena)
{
    struct strings list = {0};
    for (uint32_t left = wire_get_u32(wire); left && !wire->broken; left--)
        strings_add(arena, &list, wire_get_text(wire, arena));
    return list;
}

bool wire_is_whole(const struct wire *wire)
{
    return !wire->broken && !wire->left;
}
