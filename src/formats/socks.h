/* The two messages of a SOCKS5 client (RFC 1928), and our answers. Pure. */
#pragma once

#include "base/buffer.h"
#include "formats/domain.h"

enum { SOCKS_VERSION = 5 };

enum socks_reply {
    SOCKS_GRANTED = 0,
    SOCKS_FAILED = 1,
    SOCKS_NOT_ALLOWED = 2,
    SOCKS_UNREACHABLE = 4,
    SOCKS_BAD_COMMAND = 7,
    SOCKS_BAD_ADDRESS = 8,
};

/* The length of the message that `bytes` begin with; 0 while it is not all there. */
size_t socks_greeting_length(const char *bytes, size_t length);
size_t socks_request_length(const char *bytes, size_t length);
/* These take one whole message. False if the client insists on authentication. */
bool socks_answer_greeting(const char *bytes, size_t length, struct buffer *answer);
enum socks_reply socks_parse_request(const char *bytes, size_t length, struct domain *target);
void socks_write_reply(struct buffer *out, enum socks_reply reply);
