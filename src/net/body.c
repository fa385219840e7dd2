#include "net/body.h"

#include <ctype.h>

struct body body_of_length(uint64_t length)
{
    return (struct body){.state = length ? BODY_COUNTED : BODY_DONE, .left = length};
}

uint64_t body_opaque(const struct body *body)
{
    if (body->state == BODY_ENDLESS)
        return UINT64_MAX;
    return body->state == BODY_COUNTED || body->state == BODY_DATA ? body->left : 0;
}

void body_skip(struct body *body, uint64_t length)
{
    if (body->state == BODY_ENDLESS)
        return;
    body->left -= length;
    if (!body->left)
        body->state = body->state == BODY_DATA ? BODY_DATA_END : BODY_DONE;
}

static enum body_state end_line(struct body *body, unsigned char byte, enum body_state next)
{
    body->after_line = next;
    return byte == '\r' ? BODY_LINE_FEED : BODY_BROKEN;
}

static enum body_state add_digit(struct body *body, unsigned char digit)
{
    if (!isxdigit(digit) || body->left >> 56)
        return BODY_BROKEN;
    body->left =
        body->left * 16 + (unsigned)(isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
    return BODY_SIZE;
}

static enum body_state after_size(struct body *body, unsigned char byte)
{
    if (byte == ' ')
        return BODY_PADDING;
    if (byte == ';')
        return BODY_EXTENSION;
    return end_line(body, byte, body->left ? BODY_DATA : BODY_TRAILERS);
}

static enum body_state step(struct body *body, unsigned char byte)
{
    bool is_text = byte == '\t' || !iscntrl(byte);
    switch (body->state) {
    case BODY_CHUNKED:
        return add_digit(body, byte);
    case BODY_SIZE:
        return isxdigit(byte) ? add_digit(body, byte) : after_size(body, byte);
    case BODY_PADDING:
        return after_size(body, byte);
    case BODY_EXTENSION:
        return is_text ? BODY_EXTENSION : after_size(body, byte);
    case BODY_DATA_END:
        return end_line(body, byte, BODY_CHUNKED);
    case BODY_TRAILERS:
        return isalnum(byte) ? BODY_TRAILER : end_line(body, byte, BODY_DONE);
    case BODY_TRAILER:
        return is_text ? BODY_TRAILER : end_line(body, byte, BODY_TRAILERS);
    case BODY_LINE_FEED:
        return byte == '\n' ? body->after_line : BODY_BROKEN;
    default:
        return BODY_BROKEN;
    }
}

size_t body_scan(struct body *body, const char *bytes, size_t length)
{
    size_t used = 0;
    while (used < length && body->state != BODY_DONE && body->state != BODY_BROKEN) {
        size_t opaque = (size_t)SMALLER(body_opaque(body), (uint64_t)(length - used));
        if (opaque) {
            body_skip(body, opaque);
            used += opaque;
        } else {
            body->state = step(body, (unsigned char)bytes[used]);
            used += body->state != BODY_BROKEN;
        }
    }
    return used;
}
