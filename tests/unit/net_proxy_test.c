#include "base/file.h"
#include "base/tcp.h"
#include "check.h"
#include "formats/http.h"
#include "network/proxy.h"
#include "network/upstream.h"

#include <string.h>
#include <sys/socket.h>

/* The request as the next server gets it, or NULL if it is refused. */
static const char *rewritten(struct arena *arena, const char *text)
{
    struct http_request request;
    size_t length = http_head_length(text, strlen(text));
    CHECK(length == strlen(text));
    if (http_parse_request(arena, text, length, &request))
        return NULL;
    AUTO_BUFFER struct buffer out = {0};
    http_write_request(&out, &request, NULL);
    return buffer_copy(arena, &out);
}

TEST(net_request_has_one_host_and_one_framing)
{
    CHECK_TEXT(rewritten(arena, "PUT HTTP://A.test.:80?q HTTP/1.1\nhost: b\nContent-Length: 3\n"
                                "Connection: Content-Length, X-Hop\nX-Hop: 1\nX-End:  2 \n"
                                "Upgrade: unasked\n\n"),
               "PUT /?q HTTP/1.1\r\nHost: a.test\r\nX-End: 2\r\nContent-Length: 3\r\n\r\n");
}

TEST(net_ambiguous_requests_are_refused)
{
    static const char *const fields[] = {
        "Content-Length: 1\r\nContent-Length: 2",
        "Content-Length: 1\r\ncontent-length: 1",
        "Content-Length: +1",
        "Content-Length: 1, 1",
        "Content-Length: 99999999999999999999",
        "Content-Length : 1",
        "Transfer-Encoding: chunked\r\nContent-Length: 1",
        "Transfer-Encoding: gzip, chunked",
        "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding:\vchunked",
        "X: 1\r\n Transfer-Encoding: chunked",
        "X: 1\rTransfer-Encoding: chunked",
        ": 1",
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (rewritten(arena,
                      arena_format(arena, "PUT http://a/ HTTP/1.1\r\n%s\r\n\r\n", fields[i])))
            check_fail(__FILE__, __LINE__, "passed: %s", fields[i]);
    CHECK(!rewritten(arena, "PUT http://a/ HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n"));
    CHECK(!rewritten(arena, "GET http://a/ x HTTP/1.1\r\n\r\n"));
    CHECK(!rewritten(arena, "GET\r\n\r\n"));
}

TEST(net_chunked_body_ends_in_one_place)
{
    static const char good[] = "3;x=1\r\nabc\r\nA \r\n0123456789\r\n0\r\nSum: 1\r\n\r\n";
    struct http_body body = {.state = HTTP_BODY_CHUNKED};
    const char *followed = arena_format(arena, "%sGET", good);
    CHECK(http_body_scan(&body, followed, strlen(followed)) == strlen(good) &&
          body.state == HTTP_BODY_DONE);

    static const char *const bad[] = {
        "3\nabc", "3;x\nabc", "3\r\nabcd", "3\r\nabc\n0", "0x3\r\n",           "-3\r\n",
        " 3\r\n", "3 3\r\n",  "0\r\n\n",   "\r\n",        "10000000000000003",
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        body = (struct http_body){.state = HTTP_BODY_CHUNKED};
        CHECK(http_body_scan(&body, bad[i], strlen(bad[i])) < strlen(bad[i]));
        CHECK(body.state == HTTP_BODY_BROKEN);
    }
}

TEST(net_company_proxy_is_read)
{
    struct strings environment = text_split(
        arena, "HTTPS_PROXY=http://us%40er:p@ss@proxy.test:3128/ NO_PROXY=.in.test,10.0.0.0/8,<x>",
        " ");
    struct upstream upstream;
    struct error error;
    CHECK(upstream_read(arena, &environment, &upstream, &error));
    CHECK_TEXT(upstream.plain.fields, "Proxy-Authorization: Basic dXNAZXI6cEBzcw==\r\n");
    CHECK_TEXT(domain_format(&upstream.tunnels.where, 0).text, "proxy.test:3128");
    static const struct {
        const char *host;
        bool is_direct;
    } cases[] = {{"in.test", true}, {"a.in.test", true}, {"10.1.1.1", true}, {"bin.test", false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct domain target;
        CHECK(domain_parse_loosely(cases[i].host, &target));
        CHECK((upstream_choose(&upstream, &target, true) == NULL) == cases[i].is_direct);
    }
}

static int reach_silent_command(void *kept)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    *(int *)kept = ends[1];
    return ends[0];
}

/* What a client gets that sends this much and then waits. */
static const char *answer_to_stall(struct arena *arena, const char *sent)
{
    AUTO_CLOSE int server = -1;
    struct error error;
    struct proxy *proxy = proxy_new(
        &(struct proxy_options){.network = &(struct network_settings){.proxy_command = "silent"},
                                .reach_command = reach_silent_command,
                                .context = &server,
                                .head_timeout_ms = 10},
        &error);
    int ends[2];
    CHECK(proxy && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && tcp_adopt(ends[1]));
    CHECK(file_write_all(ends[0], sent, strlen(sent)));
    struct workers *workers = workers_new();
    CHECK(workers_start(
        workers, (struct worker_task){
                     .run = proxy_serve, .context = proxy, .inside = ends[1], .outside = -1}));
    AUTO_BUFFER struct buffer answer = {0};
    CHECK(file_read_fd(ends[0], 4096, &answer));
    close(ends[0]);
    while (workers_count(workers))
        poll(NULL, 0, 1);
    workers_free(workers);
    proxy_free(proxy);
    return buffer_copy(arena, &answer);
}

TEST(net_stalled_client_is_timed_out)
{
    CHECK_TEXT(answer_to_stall(arena, ""), "");
    CHECK_TEXT(answer_to_stall(arena, "\5\2"), "");
    CHECK(text_starts_with(answer_to_stall(arena, "GET http://a/ HT"), "HTTP/1.1 408"));
    CHECK(text_starts_with(
        answer_to_stall(arena, "PUT http://a/ HTTP/1.1\r\nContent-Length: 9\r\n\r\nabc"),
        "HTTP/1.1 408"));
    CHECK(text_starts_with(
        answer_to_stall(arena, "PUT http://a/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\n"),
        "HTTP/1.1 400"));
}
