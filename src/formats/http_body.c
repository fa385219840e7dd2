#include "formats/http_body.h"

#include <ctype.h>

struct http_body http_body_of_length(uint64_t length)
{
    return (struct http_body){.state = length ? HTTP_BODY_COUNTED : HTTP_BODY_DONE, .left = length};
}

uint64_t http_body_opaque(const struct http_body *body)
{
    if (body->state == HTTP_BODY_ENDLESS)
        return UINT64_MAX;
    return body->state == HTTP_BODY_COUNTED || body->state == HTTP_BODY_DATA ? body->left : 0;
}

void http_body_skip(struct http_body *body, uint64_t length)
{
    if (body->state == HTTP_BODY_ENDLESS)
        return;
    body->left -= length;
    if (!body->left)
        body->state = body->state == HTTP_BODY_DATA ? HTTP_BODY_DATA_END : HTTP_BODY_DONE;
}

static enum http_body_state end_line(struct http_body *body, unsigned char byte,
                                     enum http_body_state next)
{
    body->after_line = next;
    return byte == '\r' ? HTTP_BODY_LINE_FEED : HTTP_BODY_BROKEN;
}

static enum http_body_state add_digit(struct http_body *body, unsigned char digit)
{
    if (!isxdigit(digit) || body->left >> 56)
        return HTTP_BODY_BROKEN;
    body->left =
        body->left * 16 + (unsigned)(isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
    return HTTP_BODY_SIZE;
}

static enum http_body_state after_size(struct http_body *body, unsigned char byte)
{
    if (byte == ' ')
        return HTTP_BODY_PADDING;
    if (byte == ';')
        return HTTP_BODY_EXTENSION;
    return end_line(body, byte, body->left ? HTTP_BODY_DATA : HTTP_BODY_TRAILERS);
}

static enum http_body_state step(struct http_body *body, unsigned char byte)
{
    bool is_text = byte == '\t' || !iscntrl(byte);
    switch (body->state) {
    case HTTP_BODY_CHUNKED:
        return add_digit(body, byte);
    case HTTP_BODY_SIZE:
        return isxdigit(byte) ? add_digit(body, byte) : after_size(body, byte);
    case HTTP_BODY_PADDING:
        return after_size(body, byte);
    case HTTP_BODY_EXTENSION:
        return is_text ? HTTP_BODY_EXTENSION : after_size(body, byte);
    case HTTP_BODY_DATA_END:
        return end_line(body, byte, HTTP_BODY_CHUNKED);
    case HTTP_BODY_TRAILERS:
        return isalnum(byte) ? HTTP_BODY_TRAILER : end_line(body, byte, HTTP_BODY_DONE);
    case HTTP_BODY_TRAILER:
        return is_text ? HTTP_BODY_TRAILER : end_line(body, byte, HTTP_BODY_TRAILERS);
    case HTTP_BODY_LINE_FEED:
        return byte == '\n' ? body->after_line : HTTP_BODY_BROKEN;
    default:
        return HTTP_BODY_BROKEN;
    }
}

size_t http_body_scan(struct http_body *body, const char *bytes, size_t length)
{
    size_t used = 0;
    while (used < length && body->state != HTTP_BODY_DONE && body->state != HTTP_BODY_BROKEN) {
        size_t opaque = (size_t)SMALLER(http_body_opaque(body), (uint64_t)(length - used));
        if (opaque) {
            http_body_skip(body, opaque);
            used += opaque;
        } else {
            body->state = step(body, (unsigned char)bytes[used]);
            used += body->state != HTTP_BODY_BROKEN;
        }
    }
    return used;
}
