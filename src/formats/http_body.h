/* Where the body of an HTTP message ends. Only bytes that fit the strictest reading of the chunked
 * coding pass, so that the next server cannot find another end in them. Pure. */
#pragma once

#include "base/base.h"

enum http_body_state {
    HTTP_BODY_DONE,
    HTTP_BODY_BROKEN,
    HTTP_BODY_ENDLESS, /* until the connection closes */
    HTTP_BODY_COUNTED,
    HTTP_BODY_CHUNKED, /* before a chunk's size; the rest are its parts */
    HTTP_BODY_SIZE,
    HTTP_BODY_PADDING,
    HTTP_BODY_EXTENSION,
    HTTP_BODY_DATA,
    HTTP_BODY_DATA_END,
    HTTP_BODY_TRAILERS,
    HTTP_BODY_TRAILER,
    HTTP_BODY_LINE_FEED,
};

struct http_body {
    enum http_body_state state;
    enum http_body_state after_line;
    uint64_t left;
};

struct http_body http_body_of_length(uint64_t length);
/* How many of these next bytes belong to the body. */
size_t http_body_scan(struct http_body *body, const char *bytes, size_t length);
/* How many next bytes may pass unread, and the call that counts them in. */
uint64_t http_body_opaque(const struct http_body *body);
void http_body_skip(struct http_body *body, uint64_t length);
