/* The heads of HTTP/1 messages. A head is never passed on as it came: it is read, and written again
 * with one host and one framing. Pure. */
#pragma once

#include "base/buffer.h"
#include "formats/domain.h"
#include "formats/http_body.h"

enum { HTTP_HEAD_MAX = 64 * 1024, HTTP_PORT = 80 };

struct http_field {
    const char *name;
    const char *value;
};

struct http_head {
    unsigned minor_version;
    VECTOR(struct http_field) fields;
    const char *content_length; /* or NULL */
    bool is_chunked;
    struct http_body body;
    bool keeps_alive;
    const char *upgrade; /* the protocol that is asked for or agreed to, or NULL */
};

struct http_request {
    struct http_head head;
    const char *method;
    bool is_tunnel; /* CONNECT */
    bool wants_tls; /* an https:// URL, or a request that came over TLS */
    struct domain target;
    const char *path;
};

struct http_response {
    struct http_head head;
    unsigned status;
    const char *reason;
};

/* The length of the head that `bytes` begin with; 0 while it is not all there. */
size_t http_head_length(const char *bytes, size_t length);
/* These return NULL, or what is wrong. `length` is from http_head_length(). */
const char *http_parse_request(struct arena *arena, const char *bytes, size_t length,
                               struct http_request *request);
/* For a request that is meant for the server itself. It must name that one, or none. */
const char *http_parse_request_to(struct arena *arena, const char *bytes, size_t length,
                                  const struct domain *server, struct http_request *request);
/* For one to a server of our own, which checks the Host field itself. */
const char *http_parse_request_here(struct arena *arena, const char *bytes, size_t length,
                                    struct http_request *request);
const char *http_parse_response(struct arena *arena, const char *bytes, size_t length,
                                const char *method, struct http_response *response);

/* The first field of that name, or NULL. */
struct http_field *http_find_field(const struct http_head *head, const char *name);
void http_remove_fields(struct http_head *head, const char *name);

/* For the target itself; or, where `proxy_fields` is not NULL, for a proxy, with those lines. */
void http_write_request(struct buffer *out, const struct http_request *request,
                        const char *proxy_fields);
void http_write_response(struct buffer *out, const struct http_response *response);
/* An answer of our own, after which the connection closes. */
void http_write_error(struct buffer *out, unsigned status, const char *text);
