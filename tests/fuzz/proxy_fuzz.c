/* The proxy's readers. What it passes on must read back as the same message. */
#include "base/text.h"
#include "formats/http.h"
#include "formats/socks.h"
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("GET http://u@a.example.org:8080/p?q HTTP/1.1\r\nHost: b\r\nAccept: */*\r\n\r\n"),
    FUZZ_SEED("CONNECT [::ffff:192.0.2.1]:443 HTTP/1.0\nProxy-Connection: close\n\n"),
    FUZZ_SEED("PUT http://a/ HTTP/1.1\r\nContent-Length: 3\r\nConnection: upgrade, x\r\n"
              "Upgrade: websocket\r\n\r\nabc"),
    FUZZ_SEED("POST http://a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
              "3;a=b\r\nabc\r\n0\r\nSum: 1\r\n\r\nGET"),
    FUZZ_SEED("HTTP/1.1 200 OK\r\nContent-Length: 2\r\nKeep-Alive: 5\r\n\r\nab"),
    FUZZ_SEED("\5\2\0\2"),
    FUZZ_SEED("\5\1\0\3\13example.org\1\273"),
    FUZZ_SEED("\5\1\0\1\300\0\2\1\0\120"),
    FUZZ_SEED("*.example.org:443"),
    FUZZ_SEED("2001:db8::/32"),
    {0},
};

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void check_domain(const struct domain *domain)
{
    struct domain_text spelled = domain_format(domain, 0);
    struct domain again;
    require(domain_parse(spelled.text, strlen(spelled.text), 0, &again));
    require(text_equal(again.name, domain->name) && again.port == domain->port &&
            again.is_address == domain->is_address);
}

/* However the bytes arrive, the body ends in the same place. */
static void check_body(struct http_body body, const char *bytes, size_t length)
{
    struct http_body piecemeal = body;
    size_t whole = http_body_scan(&body, bytes, length);
    size_t used = 0;
    while (used < length && http_body_scan(&piecemeal, bytes + used, 1))
        used++;
    require(used == whole && piecemeal.state == body.state);
}

static void check_request(struct arena *arena, const char *bytes, size_t head, size_t length)
{
    struct http_request request, again;
    if (http_parse_request(arena, bytes, head, &request))
        return;
    check_domain(&request.target);
    if (request.is_tunnel)
        return;
    check_body(request.head.body, bytes + head, length - head);
    AUTO_BUFFER struct buffer out = {0};
    http_write_request(&out, &request, "");
    require(http_head_length(out.bytes, out.length) == out.length);
    if (request.head.fields.count > 250)
        return; /* the lines that were added may be too many */
    require(!http_parse_request(arena, out.bytes, out.length, &again));
    require(text_equal(again.target.name, request.target.name) &&
            again.target.port == request.target.port && text_equal(again.path, request.path) &&
            again.head.body.state == request.head.body.state &&
            again.head.body.left == request.head.body.left);
}

static void check_response(struct arena *arena, const char *bytes, size_t head, size_t length)
{
    struct http_response response;
    if (http_parse_response(arena, bytes, head, "GET", &response))
        return;
    check_body(response.head.body, bytes + head, length - head);
    AUTO_BUFFER struct buffer out = {0};
    http_write_response(&out, &response);
    require(http_head_length(out.bytes, out.length) == out.length);
}

static void check_socks(const char *bytes, size_t length)
{
    AUTO_BUFFER struct buffer answer = {0};
    struct domain target;
    size_t greeting = socks_greeting_length(bytes, length);
    size_t request = socks_request_length(bytes, length);
    if (greeting)
        socks_answer_greeting(bytes, greeting, &answer);
    if (request && socks_parse_request(bytes, request, &target) == SOCKS_GRANTED)
        check_domain(&target);
}

static void check_all(const char *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    size_t head = http_head_length(bytes, length);
    if (head) {
        check_request(&arena, bytes, head, length);
        check_response(&arena, bytes, head, length);
    }
    check_socks(bytes, length);
    struct domain_pattern pattern;
    struct error error;
    if (domain_parse_pattern(arena_copy_bytes(&arena, bytes, length), &pattern, &error))
        require(domain_matches(&pattern, &pattern.base) == (pattern.kind != DOMAIN_SUBDOMAINS));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    check_all((const char *)bytes, length);
    return 0;
}
