#include "protocol/frame.h"

#include <endian.h>
#include <string.h>

void frame_write_header(const struct frame *frame, char header[FRAME_HEADER_SIZE])
{
    uint32_t words[] = {htole32(frame->type | frame->uses << 8), htole32(frame->id),
                        htole32(frame->length)};
    memcpy(header, words, FRAME_HEADER_SIZE);
}

enum frame_state frame_read(const char *bytes, size_t available, struct frame *frame)
{
    if (available < FRAME_HEADER_SIZE)
        return FRAME_PARTIAL;
    struct wire header = {.next = (const unsigned char *)bytes, .left = FRAME_HEADER_SIZE};
    uint32_t first = wire_get_u32(&header);
    frame->type = (uint8_t)first;
    frame->uses = first >> 8;
    frame->id = wire_get_u32(&header);
    frame->length = wire_get_u32(&header);
    bool is_message = frame->type >= MESSAGE_SETUP && frame->type < MESSAGE_TYPE_COUNT;
    bool is_tunnel = frame->type >= FRAME_DATA && frame->type <= FRAME_REFUSE && !frame->uses;
    if (frame->length > FRAME_MAX_PAYLOAD || !(is_message || is_tunnel))
        return FRAME_MALFORMED;
    return available - FRAME_HEADER_SIZE < frame->length ? FRAME_PARTIAL : FRAME_WHOLE;
}

enum descriptor_use frame_use(const struct frame *frame, size_t index)
{
    return (enum descriptor_use)(frame->uses >> (2 * index) & USE_SOCKET);
}
