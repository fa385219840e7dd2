/* Where the body of an HTTP message ends. Only bytes that fit the strictest reading of the chunked
 * coding pass, so that the next server cannot find another end in them. Pure. */
#pragma once

#include "util/base.h"

enum body_state {
    BODY_DONE,
    BODY_BROKEN,
    BODY_ENDLESS, /* until the connection closes */
    BODY_COUNTED,
    BODY_CHUNKED, /* before a chunk's size; the rest are its parts */
    BODY_SIZE,
    BODY_PADDING,
    BODY_EXTENSION,
    BODY_DATA,
    BODY_DATA_END,
    BODY_TRAILERS,
    BODY_TRAILER,
    BODY_LINE_FEED,
};

struct body {
    enum body_state state;
    enum body_state after_line;
    uint64_t left;
};

struct body body_of_length(uint64_t length);
/* How many of these next bytes belong to the body. */
size_t body_scan(struct body *body, const char *bytes, size_t length);
/* How many next bytes may pass unread, and the call that counts them in. */
uint64_t body_opaque(const struct body *body);
void body_skip(struct body *body, uint64_t length);
