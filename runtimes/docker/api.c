#include "runtimes/docker/api.h"

#include "base/clock.h"
#include "base/libcurl.h"
#include "runtimes/docker/far_daemon.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    REPLY_LIMIT = 32 * 1024 * 1024,
    HEAD_LIMIT = 8 * 1024,
    OLDEST_MINOR = 40,
    HTTP_SWITCHING = 101,
};

struct api_exchange {
    const struct api_request *request;
    CURL *handle;
    struct error *error;
    bool is_far;
    bool failed; /* and the error is set */
    long status;
    struct buffer received;
    char version[8];
    curl_off_t moved;
    uint64_t moved_at;
};

static long status_of(CURL *handle)
{
    long status = 0;
    libcurl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool is_success(long status)
{
    return status / 100 == 2;
}

static bool take_event(struct api_exchange *exchange, const char *line, size_t length)
{
    if (strspn(line, " \r\n") >= length)
        return true;
    AUTO_ARENA struct arena arena = {0};
    const struct json *event = json_parse(&arena, line, length, exchange->error);
    if (!event)
        return error_set(exchange->error, "Docker's reply is cut short, or is not JSON");
    const char *fault = json_get_text(json_get(event, "errorDetail"), "message");
    if (!fault)
        fault = json_get_text(event, "error");
    if (fault)
        return error_set(exchange->error, "%.600s", fault);
    exchange->request->event(exchange->request->context, event);
    return true;
}

static bool take_events(struct api_exchange *exchange)
{
    struct buffer *received = &exchange->received;
    for (const char *end; (end = memchr(buffer_text(received), '\n', received->length));) {
        size_t length = (size_t)(end - received->bytes);
        if (!take_event(exchange, received->bytes, length))
            return false;
        buffer_consume(received, length + 1);
    }
    return true;
}

static size_t on_body(const char *bytes, UNUSED size_t one, size_t length, void *context)
{
    struct api_exchange *exchange = context;
    buffer_add(&exchange->received, bytes, length);
    if (exchange->received.length > REPLY_LIMIT)
        exchange->failed = !error_set(exchange->error, "Docker's reply is too long");
    else if (exchange->request->event && is_success(status_of(exchange->handle)))
        exchange->failed = !take_events(exchange);
    return exchange->failed ? 0 : length;
}

static size_t on_header(const char *bytes, UNUSED size_t one, size_t length, void *context)
{
    static const char name[] = "Api-Version: ";
    struct api_exchange *exchange = context;
    size_t skipped = sizeof name - 1;
    if (length > skipped && strncasecmp(bytes, name, skipped) == 0)
        memcpy(exchange->version, bytes + skipped,
               SMALLER(length - skipped, sizeof exchange->version - 1));
    return length;
}

static size_t on_upload(char *bytes, size_t size, size_t count, void *context)
{
    const struct api_exchange *exchange = context;
    ssize_t got = read(*exchange->request->tar, bytes, size * count);
    return got < 0 ? CURL_READFUNC_ABORT : (size_t)got;
}

static bool timed_out(struct error *error, unsigned timeout_ms)
{
    error_write(error, 0, "the Docker daemon did not answer within %u s; see its log",
                timeout_ms / 1000);
    error->code = ETIMEDOUT;
    return false;
}

/* libcurl calls this at least once a second. */
static int on_progress(void *context, UNUSED curl_off_t to_receive, curl_off_t received,
                       UNUSED curl_off_t to_send, curl_off_t sent)
{
    struct api_exchange *exchange = context;
    const struct api_request *request = exchange->request;
    if (received + sent != exchange->moved) {
        exchange->moved = received + sent;
        exchange->moved_at = clock_ms();
    }
    unsigned timeout_ms = request->timeout_ms ?: exchange->is_far ? API_SLOW_MS : API_QUICK_MS;
    if (!received && request->first_timeout_ms)
        timeout_ms = request->first_timeout_ms;
    if (clock_ms() - exchange->moved_at > timeout_ms)
        exchange->failed = !timed_out(exchange->error, timeout_ms);
    return exchange->failed;
}

static int on_socket(UNUSED void *context, curl_socket_t fd, UNUSED curlsocktype purpose)
{
    return fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 ? CURL_SOCKOPT_ERROR : CURL_SOCKOPT_OK;
}

/* Some versions of libcurl connect even a socket that is connected, so it gets an address. */
static curl_socket_t open_far(UNUSED void *context, UNUSED curlsocktype purpose,
                              struct curl_sockaddr *address)
{
    address->addrlen = far_daemon_listen(&address->addr);
    return address->addrlen ? socket(AF_UNIX, SOCK_STREAM, 0) : CURL_SOCKET_BAD;
}

static bool prepare(struct api *api, struct arena *arena, const char *path, struct error *error)
{
    if (!libcurl_load(error))
        return false;
    if (!api->handle && !(api->handle = libcurl.easy_init()))
        return error_set(error, "cannot set up libcurl");
    CURL *handle = api->handle;
    /* Without this, libcurl would take "docker" for a host on the network. */
    if (libcurl.easy_setopt(handle, CURLOPT_UNIX_SOCKET_PATH, api->socket) != CURLE_OK)
        return error_set(error, "this libcurl cannot use Unix sockets; upgrade it");
    libcurl.easy_setopt(handle, CURLOPT_URL,
                        arena_format(arena, "http://docker%s%s", api->version, path));
    libcurl.easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    libcurl.easy_setopt(handle, CURLOPT_PROXY, "");
    libcurl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    libcurl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)API_QUICK_MS);
    libcurl.easy_setopt(handle, CURLOPT_SOCKOPTFUNCTION, on_socket);
    libcurl.easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION,
                        far_daemon_is(api->socket) ? open_far : NULL);
    return true;
}

static void set_body(struct api_exchange *exchange, struct buffer *body)
{
    const struct api_request *request = exchange->request;
    CURL *handle = exchange->handle;
    struct stat status;
    if (request->tar) {
        libcurl.easy_setopt(handle, CURLOPT_UPLOAD, 1L);
        libcurl.easy_setopt(handle, CURLOPT_READFUNCTION, on_upload);
        libcurl.easy_setopt(handle, CURLOPT_READDATA, exchange);
        if (fstat(*request->tar, &status) == 0)
            libcurl.easy_setopt(handle, CURLOPT_INFILESIZE_LARGE, (curl_off_t)status.st_size);
    } else if (text_equal(request->method, "POST")) {
        if (request->body)
            json_write(request->body, JSON_ONE_LINE, body);
        libcurl.easy_setopt(handle, CURLOPT_POSTFIELDS, buffer_text(body));
    }
}

static CURLcode perform(struct api_exchange *exchange)
{
    const struct api_request *request = exchange->request;
    CURL *handle = exchange->handle;
    AUTO_BUFFER struct buffer body = {0};
    set_body(exchange, &body);
    struct curl_slist *headers = libcurl.slist_append(NULL, "Expect:");
    headers = libcurl.slist_append(headers, request->tar ? "Content-Type: application/x-tar"
                                                         : "Content-Type: application/json");
    if (request->header)
        headers = libcurl.slist_append(headers, request->header);
    libcurl.easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    libcurl.easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    libcurl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    libcurl.easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
    libcurl.easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
    libcurl.easy_setopt(handle, CURLOPT_HEADERDATA, exchange);
    libcurl.easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    libcurl.easy_setopt(handle, CURLOPT_XFERINFODATA, exchange);
    libcurl.easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    CURLcode result = libcurl.easy_perform(handle);
    exchange->status = status_of(handle);
    /* The connection stays; what points into this call goes. */
    libcurl.easy_reset(handle);
    libcurl.slist_free_all(headers);
    return result;
}

static bool interpret(struct arena *arena, struct api_exchange *exchange, struct api_reply *reply)
{
    const struct api_request *request = exchange->request;
    const char *text = buffer_text(&exchange->received);
    size_t length = exchange->received.length;
    struct error *error = exchange->error;
    reply->status = exchange->status;
    if (!is_success(reply->status)) {
        const char *message = json_get_text(json_parse(arena, text, length, error), "message");
        return message ? error_set(error, "%.1200s", text_trim(arena, message))
                       : error_set(error, "Docker answered with status %ld", reply->status);
    }
    if (request->event)
        return take_event(exchange, text, length);
    if (request->bytes)
        buffer_add(request->bytes, text, length);
    else if (length && !(reply->body = json_parse(arena, text, length, error)))
        return error_set(error, "Docker's reply is cut short, or is not JSON");
    return true;
}

static bool lost(struct error *error, const struct api *api, CURLcode result)
{
    AUTO_ARENA struct arena arena = {0};
    if (far_daemon_is(api->socket) && *far_daemon_complaint(&arena))
        return error_set(error, "cannot reach Docker at %s: %s", api->socket,
                         far_daemon_complaint(&arena));
    if (result == CURLE_COULDNT_CONNECT)
        return error_set(error, "no Docker daemon is listening on %s; start it", api->socket);
    return error_set(error, "the reply of the Docker daemon at %s was cut short (%s); see its log",
                     api->socket, libcurl.easy_strerror(result));
}

static bool run(struct api *api, struct arena *arena, struct api_exchange *exchange,
                struct api_reply *reply)
{
    *reply = (struct api_reply){0};
    if (!prepare(api, arena, exchange->request->path, exchange->error))
        return false;
    exchange->handle = api->handle;
    exchange->is_far = far_daemon_is(api->socket);
    exchange->moved_at = clock_ms();
    CURLcode result = perform(exchange);
    bool good = !exchange->failed && (result == CURLE_OK ? interpret(arena, exchange, reply)
                                                         : lost(exchange->error, api, result));
    buffer_free(&exchange->received);
    return good;
}

bool api_call(struct api *api, struct arena *arena, const struct api_request *request,
              struct api_reply *reply, struct error *error)
{
    struct api_reply unwanted;
    return run(api, arena, &(struct api_exchange){.request = request, .error = error},
               reply ? reply : &unwanted);
}

struct api_reply api_try(struct api *api, struct arena *arena, const char *method, const char *path)
{
    struct api_reply reply;
    struct error ignored;
    api_call(api, arena, &(struct api_request){.method = method, .path = path}, &reply, &ignored);
    return reply;
}

bool api_agree(struct api *api, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer answer = {0};
    struct api_request ping = {.path = "/_ping", .bytes = &answer};
    struct api_exchange exchange = {.request = &ping, .error = error};
    struct api_reply reply;
    if (!run(api, &arena, &exchange, &reply))
        return false;
    const char *digits = text_after(exchange.version, "1.");
    unsigned minor = digits ? (unsigned)strtoul(digits, NULL, 10) : 0;
    if (!minor)
        return error_set(error, "what listens on %s is no Docker daemon; check DOCKER_HOST",
                         api->socket);
    if (minor < OLDEST_MINOR)
        return error_set(error, "this Docker speaks API 1.%u, and 1.%d is needed; upgrade it",
                         minor, OLDEST_MINOR);
    snprintf(api->version, sizeof api->version, "/v1.%u", minor);
    return true;
}

/* A byte at a time, since all that follows the head belongs to the stream. */
static bool await_upgrade(const struct api *api, int fd, struct error *error)
{
    AUTO_BUFFER struct buffer head = {0};
    while (head.length < HEAD_LIMIT && !text_ends_with(buffer_text(&head), "\r\n\r\n")) {
        char byte;
        ssize_t got = recv(fd, &byte, 1, MSG_DONTWAIT);
        if (got > 0)
            buffer_add_char(&head, byte);
        else if (got == 0 || errno != EAGAIN)
            return lost(error, api, CURLE_GOT_NOTHING);
        else if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, API_SLOW_MS) == 0)
            return timed_out(error, API_SLOW_MS);
    }
    const char *line = buffer_text(&head);
    long status = strtol(line + strcspn(line, " "), NULL, 10);
    return status == HTTP_SWITCHING || is_success(status) ||
           error_set(error, "Docker answered with status %ld", status);
}

static int connect_only(const struct api *api, struct arena *arena, struct error *error)
{
    struct api own = {.socket = api->socket};
    curl_socket_t theirs = -1;
    int fd = -1;
    if (prepare(&own, arena, "/", error)) {
        libcurl.easy_setopt(own.handle, CURLOPT_CONNECT_ONLY, 1L);
        CURLcode result = libcurl.easy_perform(own.handle);
        if (result == CURLE_OK)
            result = libcurl.easy_getinfo(own.handle, CURLINFO_ACTIVESOCKET, &theirs);
        if (result != CURLE_OK)
            lost(error, api, result);
        else if ((fd = fcntl(theirs, F_DUPFD_CLOEXEC, 3)) < 0)
            error_errno(error, "cannot keep the connection to Docker");
    }
    api_close(&own);
    return fd;
}

int api_upgrade(const struct api *api, const char *path, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = connect_only(api, &arena, error);
    if (fd < 0)
        return -1;
    const char *head = arena_format(&arena,
                                    "POST %s%s HTTP/1.1\r\nHost: docker\r\nContent-Length: 0\r\n"
                                    "Connection: Upgrade\r\nUpgrade: tcp\r\n\r\n",
                                    api->version, path);
    if (send(fd, head, strlen(head), MSG_NOSIGNAL) != (ssize_t)strlen(head)) {
        lost(error, api, CURLE_SEND_ERROR);
        return -1;
    }
    return await_upgrade(api, fd, error) ? fd_take(&fd) : -1;
}

void api_close(struct api *api)
{
    if (api->handle)
        libcurl.easy_cleanup(api->handle);
    api->handle = NULL;
}

const char *api_escape(struct arena *arena, const char *text)
{
    AUTO_BUFFER struct buffer escaped = {0};
    for (; *text; text++)
        buffer_format(&escaped, isalnum((unsigned char)*text) ? "%c" : "%%%02X",
                      (unsigned char)*text);
    return buffer_copy(arena, &escaped);
}

const char *api_escape_json(struct arena *arena, const struct json *value)
{
    AUTO_BUFFER struct buffer text = {0};
    json_write(value, JSON_ONE_LINE, &text);
    return api_escape(arena, buffer_text(&text));
}
