#include "front/mcp/http_bridge.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/libcurl.h"
#include "formats/event_stream.h"
#include "formats/references.h"
#include "front/mcp/mcp_headers.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

enum { READ_STEP = 65536, RETRY_MS = 1000, CONNECT_MS = 30000, NOTICE_MS = 10000, BYE_MS = 1500 };

struct bridge {
    const char *url;
    struct strings headers; /* the user's */
    CURLM *multi;
    struct post *posts;
    struct mcp_headers known;
    struct buffer session; /* these two as whole headers */
    struct buffer revision;
    struct buffer input;
    size_t scanned;
    bool has_failed;
    struct error *error;
};

/* One message and the stream of its answer; with no message, the stream of the server's own. */
struct post {
    struct post *next;
    struct bridge *bridge;
    struct arena arena;
    struct jsonrpc message;
    CURL *curl; /* NULL until `due_ms` */
    uint64_t due_ms;
    struct curl_slist *headers;
    struct event_stream events;
    struct buffer body;
    bool is_answered;
};

bool http_bridge_find_host(const char *url, struct domain *host, struct error *error)
{
    /* Where a host is spelt oddly, libcurl and the policy could read different ones. */
    bool is_plain = text_starts_with(url, "http://");
    const char *start = text_after(url, is_plain ? "http://" : "https://");
    return (start && domain_parse(start, strcspn(start, "/?#"), is_plain ? 80 : 443, host)) ||
           error_set(error, "the server's URL must be http:// or https://, a host and a path; give "
                            "a password with --header");
}

static void emit(struct buffer *line)
{
    file_write_all(STDOUT_FILENO, line->bytes, line->length);
}

static void fail(struct post *post, const char *why)
{
    AUTO_BUFFER struct buffer line = {0};
    if (post->message.method && post->message.id && !post->is_answered)
        jsonrpc_write_error(&line, post->message.id, JSONRPC_FAILED, why);
    emit(&line);
}

static void keep_header(struct buffer *header, const char *name, const char *value)
{
    buffer_truncate(header, 0);
    if (value && *value && !strpbrk(value, "\r\n"))
        buffer_format(header, "%s: %s", name, value);
}

static void deliver(void *context, struct buffer *data)
{
    struct post *post = context;
    AUTO_ARENA struct arena arena = {0};
    struct error ignored;
    struct jsonrpc answer = jsonrpc_read(&arena, data->bytes, data->length);
    bool is_answer = !answer.method && jsonrpc_is_same_id(answer.id, post->message.id);
    if (answer.fault && !is_answer)
        return;
    if (!answer.id && answer.is_error && post->message.id)
        return; /* the request gets an error of ours, with its id */
    post->is_answered |= is_answer;
    if (is_answer && text_equal(post->message.method, "tools/list"))
        mcp_headers_learn(&post->bridge->known, &answer);
    if (is_answer && text_equal(post->message.method, "initialize")) {
        const struct json *all =
            json_parse_at_most(&arena, data->bytes, data->length, JSONRPC_MOST_VALUES, &ignored);
        keep_header(&post->bridge->revision, "MCP-Protocol-Version",
                    json_get_text(json_get(all, "result"), "protocolVersion"));
    }
    buffer_add_char(data, '\n');
    emit(data);
}

static bool is_event_stream(CURL *curl)
{
    const char *type = NULL;
    libcurl.easy_getinfo(curl, CURLINFO_CONTENT_TYPE, &type);
    return type && !strncasecmp(type, "text/event-stream", strlen("text/event-stream"));
}

static size_t on_body(char *bytes, UNUSED size_t size, size_t length, void *context)
{
    struct post *post = context;
    if (is_event_stream(post->curl))
        return event_stream_add(&post->events, bytes, length) ? length : 0;
    buffer_add(&post->body, bytes, length);
    return post->body.length <= JSONRPC_MAX_BYTES ? length : 0;
}

static size_t on_header(char *bytes, UNUSED size_t size, size_t length, void *context)
{
    static const char name[] = "Mcp-Session-Id";
    struct post *post = context;
    if (text_equal(post->message.method, "initialize") && length > sizeof name &&
        !strncasecmp(bytes, name, sizeof name - 1) && bytes[sizeof name - 1] == ':')
        keep_header(&post->bridge->session, name,
                    text_trim(&post->arena, arena_copy_bytes(&post->arena, bytes + sizeof name,
                                                             length - sizeof name)));
    return length;
}

static void add_header(struct post *post, const char *header)
{
    if (*header)
        post->headers = libcurl.slist_append(post->headers, header);
}

static void prepare(struct post *post)
{
    struct bridge *bridge = post->bridge;
    const char *roots = text_from_environment("SSL_CERT_FILE");
    CURL *curl = post->curl = libcurl.easy_init();
    add_header(post, "Accept: application/json, text/event-stream");
    add_header(post, buffer_text(&bridge->session));
    if (!post->message.revision)
        add_header(post, buffer_text(&bridge->revision));
    EACH (header, &bridge->headers)
        add_header(post, *header);
    libcurl.easy_setopt(curl, CURLOPT_URL, bridge->url);
    libcurl.easy_setopt(curl, CURLOPT_USERAGENT, "qodersbx/" QODERSBX_VERSION);
    libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, post);
    libcurl.easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    libcurl.easy_setopt(curl, CURLOPT_HEADERDATA, post);
    libcurl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    libcurl.easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, post->headers);
    if (roots)
        libcurl.easy_setopt(curl, CURLOPT_CAINFO, roots);
}

static void send_post(struct post *post)
{
    const struct jsonrpc *message = &post->message;
    prepare(post);
    if (post->events.last_id.length) {
        add_header(post,
                   arena_format(&post->arena, "Last-Event-ID: %s", post->events.last_id.bytes));
    } else if (message->bytes) {
        struct strings headers = mcp_headers_for(&post->arena, &post->bridge->known, message);
        STRINGS_ADD(&post->arena, &headers, "Content-Type: application/json", "Expect:");
        EACH (header, &headers)
            add_header(post, *header);
        libcurl.easy_setopt(post->curl, CURLOPT_POSTFIELDSIZE, (long)message->length);
        libcurl.easy_setopt(post->curl, CURLOPT_POSTFIELDS, message->bytes);
        if (!message->id || !message->method)
            libcurl.easy_setopt(post->curl, CURLOPT_TIMEOUT_MS, (long)NOTICE_MS);
    }
    libcurl.multi_add_handle(post->bridge->multi, post->curl);
}

static struct post *new_post(struct bridge *bridge)
{
    struct post *post = memory_new(sizeof *post);
    *post =
        (struct post){.next = bridge->posts,
                      .bridge = bridge,
                      .events = {.deliver = deliver, .context = post, .limit = JSONRPC_MAX_BYTES}};
    return bridge->posts = post;
}

static void hang_up(struct post *post)
{
    if (post->curl)
        libcurl.multi_remove_handle(post->bridge->multi, post->curl);
    libcurl.easy_cleanup(post->curl);
    libcurl.slist_free_all(post->headers);
    post->curl = NULL;
    post->headers = NULL;
    event_stream_restart(&post->events);
    buffer_free(&post->body);
}

static void drop(struct post *post)
{
    struct post **link = &post->bridge->posts;
    while (*link != post)
        link = &(*link)->next;
    *link = post->next;
    hang_up(post);
    event_stream_free(&post->events);
    arena_free(&post->arena);
    free(post);
}

static const char *explain(struct post *post, CURLcode code, long status)
{
    if (code != CURLE_OK)
        return code == CURLE_WRITE_ERROR ? "the server's message is longer than 64 MiB"
                                         : arena_format(&post->arena, "cannot reach the server: %s",
                                                        libcurl.easy_strerror(code));
    return arena_format(&post->arena, "the server gave no answer, and the HTTP status %ld%s %.300s",
                        status,
                        status == 401       ? "; give it a token with --header"
                        : status / 100 == 3 ? "; name the URL that it redirects to"
                                            : "",
                        buffer_text(&post->body));
}

static void finish(struct post *post, CURLcode code)
{
    struct bridge *bridge = post->bridge;
    long status = 0;
    libcurl.easy_getinfo(post->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status == 404 && bridge->session.length && post->message.bytes) {
        bridge->has_failed = !error_set(bridge->error, "the server has forgotten this session");
        return;
    }
    if (code == CURLE_OK && post->body.length && post->message.id)
        deliver(post, &post->body);
    /* A server may close a stream, and expects it to be taken up again. */
    if (status == 200 && code != CURLE_WRITE_ERROR && is_event_stream(post->curl) &&
        !post->is_answered && (!post->message.bytes || post->events.last_id.length)) {
        hang_up(post);
        post->due_ms = clock_ms() + (post->events.retry_ms ?: RETRY_MS);
        return;
    }
    fail(post, explain(post, code, status));
    if (text_equal(post->message.method, "notifications/initialized"))
        new_post(bridge);
    drop(post);
}

/* The server must have had these before the next message. */
static bool is_waiting(const struct bridge *bridge)
{
    for (const struct post *post = bridge->posts; post; post = post->next)
        if (post->message.method && !post->is_answered &&
            (!post->message.id || text_equal(post->message.method, "initialize")))
            return true;
    return false;
}

/* Where there is no session, a closed stream is the cancellation. */
static void take_line(struct bridge *bridge, const char *line, size_t length)
{
    struct post *post = new_post(bridge);
    post->message =
        jsonrpc_read(&post->arena, arena_copy_bytes(&post->arena, line, length), length);
    if (!text_equal(post->message.method, "notifications/cancelled"))
        return;
    struct post *cancelled = post->next;
    while (cancelled && !(cancelled->message.method &&
                          jsonrpc_is_same_id(cancelled->message.id, post->message.cancelled)))
        cancelled = cancelled->next;
    if (cancelled)
        drop(cancelled);
    if (!bridge->revision.length)
        drop(post);
}

static void take_lines(struct bridge *bridge)
{
    struct buffer *input = &bridge->input;
    while (!is_waiting(bridge) && bridge->scanned < input->length) {
        const char *end =
            memchr(input->bytes + bridge->scanned, '\n', input->length - bridge->scanned);
        bridge->scanned = end ? 0 : input->length;
        if (end) {
            take_line(bridge, input->bytes, (size_t)(end - input->bytes));
            buffer_consume(input, (size_t)(end - input->bytes) + 1);
        }
    }
}

static void work(struct bridge *bridge)
{
    int count;
    libcurl.multi_perform(bridge->multi, &count);
    for (CURLMsg *news; (news = libcurl.multi_info_read(bridge->multi, &count));) {
        struct post *post = bridge->posts;
        while (post && post->curl != news->easy_handle)
            post = post->next;
        if (post)
            finish(post, news->data.result);
    }
}

/* False once the input has ended. */
static bool turn(struct bridge *bridge)
{
    uint64_t wait_ms = CONNECT_MS;
    take_lines(bridge);
    for (struct post *post = bridge->posts; post; post = post->next)
        if (!post->curl && post->due_ms <= clock_ms())
            send_post(post);
        else if (!post->curl)
            wait_ms = SMALLER(wait_ms, post->due_ms - SMALLER(post->due_ms, clock_ms()));
    struct curl_waitfd input = {.fd = STDIN_FILENO, .events = CURL_WAIT_POLLIN};
    libcurl.multi_poll(bridge->multi, &input, !is_waiting(bridge), (int)wait_ms, NULL);
    work(bridge);
    struct pollfd ready = {.fd = STDIN_FILENO, .events = POLLIN};
    if (is_waiting(bridge) || bridge->scanned < bridge->input.length || poll(&ready, 1, 0) <= 0)
        return true;
    ssize_t got = read(STDIN_FILENO, buffer_reserve(&bridge->input, READ_STEP), READ_STEP);
    buffer_commit(&bridge->input, got > 0 ? (size_t)got : 0);
    return got > 0;
}

static void end_session(struct bridge *bridge)
{
    struct post *post = new_post(bridge);
    prepare(post);
    libcurl.easy_setopt(post->curl, CURLOPT_CUSTOMREQUEST, "DELETE");
    libcurl.easy_setopt(post->curl, CURLOPT_TIMEOUT_MS, (long)BYE_MS);
    libcurl.easy_perform(post->curl);
    drop(post);
}

static bool read_headers(struct arena *arena, const struct strings *given, struct bridge *bridge)
{
    EACH (header, given) {
        size_t name = text_name_length(*header, "-_");
        const char *missing = NULL;
        const char *text = references_expand(arena, *header, &missing);
        if (missing)
            return error_set(bridge->error, "a header needs the variable %s, which is not set",
                             missing);
        if (!name || (*header)[name] != ':' || strpbrk(text, "\r\n"))
            return error_set(bridge->error, "a header must be one line, as in 'Name: value'");
        strings_add(arena, &bridge->headers, text);
    }
    return true;
}

bool http_bridge_run(struct arena *arena, const char *url, const struct strings *headers,
                     struct error *error)
{
    struct bridge bridge = {.url = url, .error = error};
    if (!read_headers(arena, headers, &bridge) || !libcurl_load(error))
        return false;
    bridge.multi = libcurl.multi_init();
    while (!bridge.has_failed && turn(&bridge))
        continue;
    if (bridge.session.length && !bridge.has_failed)
        end_session(&bridge);
    return !bridge.has_failed;
}
