#include "front/service/server.h"

#include "base/clock.h"
#include "base/embedded.h"
#include "base/event.h"
#include "base/file.h"
#include "base/process.h"
#include "base/tcp.h"
#include "base/units.h"
#include "front/service/bundle.h"
#include "front/service/visit.h"

#include <fcntl.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { PAUSE_MS = 10000, BODY_MS = 120000, SEND_S = 60, READ_STEP = 64 * 1024 };

#define JSON_TYPE "application/json"
#define PAGE_POLICY                                                                                \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

static void set_answer(struct visit *visit, unsigned status, const char *key, const char *text)
{
    struct json *object = json_new(&visit->arena, JSON_OBJECT);
    json_put_text(&visit->arena, object, key, text);
    buffer_truncate(&visit->reply, 0);
    json_write(object, JSON_ONE_LINE, &visit->reply);
    visit->status = status;
}

static void answer_with_file(struct visit *visit, const char *path)
{
    static const char *const files[][3] = {
        {"/", "config/page/index.html", "text/html; charset=utf-8"},
        {"/page.css", "config/page/page.css", "text/css; charset=utf-8"},
        {"/page.js", "config/page/page.js", "text/javascript; charset=utf-8"},
        {"/openapi.json", "config/openapi.json", JSON_TYPE}};
    set_answer(visit, 404, "error", "there is no such route; /openapi.json describes them");
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!text_equal(files[i][0], path))
            continue;
        const struct embedded_file *file = embedded_find(files[i][1]);
        buffer_truncate(&visit->reply, 0);
        buffer_add(&visit->reply, file->bytes, file->length);
        visit->status = 200;
        visit->type = files[i][2];
    }
}

static void answer_for_session(struct visit *visit, const char *method)
{
    struct logins *logins = &visit->server->logins;
    bool begins = text_equal(method, "POST") && !visit->login.session;
    if (!begins && !text_equal(method, "DELETE")) {
        set_answer(visit, 405, "error", "/v1/session takes POST with a token, and DELETE");
        return;
    }
    if (visit->login.session)
        visit->login.session->ends_ms = 0;
    const struct page_session *session = begins ? login_begin_session(logins, &visit->login) : NULL;
    visit->cookie = login_cookie(&visit->arena, logins, session);
    set_answer(visit, 200, "proof", session ? session->proof.text : NULL);
}

/* The answer is the status, as an unsigned, and then the JSON. */
static _Noreturn void work(struct api_call *call, int answers)
{
    AUTO_BUFFER struct buffer out = {0};
    if (prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0) < 0 ||
        !process_keep_descriptors((int[]){-1, -1, STDERR_FILENO, answers}, 4))
        _exit(STATUS_FAILED);
    fcntl(3, F_SETFD, FD_CLOEXEC);
    api_answer(call);
    buffer_add(&out, &call->status, sizeof call->status);
    json_write(call->reply, JSON_ONE_LINE, &out);
    _exit(!file_write_all(3, out.bytes, out.length));
}

static void on_answer(void *context, UNUSED unsigned events)
{
    struct visit *visit = context;
    struct buffer *reply = &visit->reply;
    ssize_t got = read(visit->watch.fd, buffer_reserve(reply, READ_STEP), READ_STEP);
    buffer_commit(reply, got > 0 ? (size_t)got : 0);
    if (got > 0)
        return;
    int status = 1;
    loop_watch(visit->server->listener.loop, &visit->watch, 0);
    fd_close(&visit->watch.fd);
    waitpid(visit->worker, &status, 0);
    if (status || reply->length < sizeof visit->status) {
        set_answer(visit, 500, "error", "the request's process was ended");
    } else {
        memcpy(&visit->status, reply->bytes, sizeof visit->status);
        buffer_consume(reply, sizeof visit->status);
    }
    mhd.resume_connection(visit->connection);
}

static void start_worker(struct visit *visit, const char *path, const char *method)
{
    struct api_call call = {
        .arena = &visit->arena,
        .service = visit->server->service,
        .user = visit->login.user,
        .method = method,
        .path = path,
        .folder = mhd.lookup_connection_value(visit->connection, MHD_GET_ARGUMENT_KIND, "folder"),
        .body = &visit->body};
    int ends[2] = {-1, -1};
    visit->worker = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (visit->worker == 0)
        work(&call, ends[1]);
    fd_close(&ends[1]);
    buffer_free(&visit->body);
    if (visit->worker < 0) {
        fd_close(&ends[0]);
        set_answer(visit, 503, "error", "the service cannot start a process; try again");
        return;
    }
    visit->watch = (struct watch){.fd = ends[0], .ready = on_answer, .context = visit};
    loop_watch(visit->server->listener.loop, &visit->watch, LOOP_READ);
    mhd.suspend_connection(visit->connection);
}

static enum MHD_Result send_answer(struct visit *visit)
{
    const char *const fields[][2] = {{"Content-Type", visit->type ?: JSON_TYPE},
                                     {"Set-Cookie", visit->cookie},
                                     {"Content-Security-Policy", PAGE_POLICY},
                                     {"X-Content-Type-Options", "nosniff"},
                                     {"Referrer-Policy", "same-origin"},
                                     {"Cache-Control", "no-store"},
                                     {"Connection", "close"}};
    struct MHD_Response *response = mhd.create_response_from_buffer(
        visit->reply.length, visit->reply.bytes, MHD_RESPMEM_PERSISTENT);
    for (size_t i = 0; response && i < COUNT_OF(fields); i++)
        if (fields[i][1])
            mhd.add_response_header(response, fields[i][0], fields[i][1]);
    enum MHD_Result result = mhd.queue_response(visit->connection, visit->status, response);
    mhd.destroy_response(response);
    return result;
}

static struct visit *visit_of(struct server *server, struct MHD_Connection *connection)
{
    int socket = mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct visit *visit = server->visits;
    while (visit && visit->socket != socket)
        visit = visit->next;
    return visit;
}

static void take_piece(struct visit *visit, const char *bytes, size_t length)
{
    if (visit->body.length + length >= BUNDLE_MAX_BYTES)
        set_answer(visit, 413, "error", "a request must be under 64 MiB");
    else if (!visit->status)
        buffer_add(&visit->body, bytes, length);
    if (clock_ms() - visit->started_ms < BODY_MS)
        loop_start_timer(visit->server->listener.loop, &visit->timer, PAUSE_MS);
}

static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, UNUSED const char *version, const char *piece,
                                  size_t *length, void **state)
{
    struct visit *visit = *state;
    if (!visit) {
        *state = visit = visit_of(server, connection);
        /* A second request on the connection has not been through the doorway. */
        if (!visit || visit->connection)
            return MHD_NO;
        visit->connection = connection;
        return MHD_YES;
    }
    if (*length) {
        take_piece(visit, piece, *length);
        *length = 0;
        return MHD_YES;
    }
    loop_stop_timer(visit->server->listener.loop, &visit->timer);
    if (visit->status)
        return send_answer(visit);
    if (!visit->login.user || !text_starts_with(path, "/v1/"))
        answer_with_file(visit, path);
    else if (text_equal(path, "/v1/session"))
        answer_for_session(visit, method);
    else
        start_worker(visit, path, method);
    return visit->status ? send_answer(visit) : MHD_YES;
}

static void on_connection(void *server, struct MHD_Connection *connection, UNUSED void **state,
                          enum MHD_ConnectionNotificationCode code)
{
    struct visit *visit =
        code == MHD_CONNECTION_NOTIFY_CLOSED ? visit_of(server, connection) : NULL;
    if (visit)
        doorway_forget(visit);
}

static int listen_at(struct arena *arena, const char *text, struct logins *logins,
                     struct error *error)
{
    const char *colon = strrchr(text, ':');
    size_t brackets = *text == '[';
    uint64_t port = 0;
    struct addrinfo *found = NULL;
    struct address address;
    if (colon && (size_t)(colon - text) > 2 * brackets)
        logins->host = text_lower(
            arena, arena_copy_bytes(arena, text + brackets, (size_t)(colon - text) - 2 * brackets));
    bool is_known = logins->host && units_read_count(colon + 1, &port) && port <= UINT16_MAX &&
                    getaddrinfo(logins->host, NULL, NULL, &found) == 0 &&
                    address_from_socket(found->ai_addr, &address);
    if (found)
        freeaddrinfo(found);
    if (!is_known) {
        error_set(error, "--listen takes an address and a port, as in 127.0.0.1:8878");
        return -1;
    }
    union address_socket bound = {0};
    AUTO_CLOSE int fd = tcp_listen(&address, (uint16_t)port);
    if (fd < 0 || getsockname(fd, &bound.any, &(socklen_t){sizeof bound}) < 0) {
        error_errno(error, "cannot listen on %s", text);
        return -1;
    }
    logins->port = ntohs(bound.ipv4.sin_port);
    event_notice("listening on http://%.*s:%u/", (int)(colon - text), text, logins->port);
    if (!text_equal(address_local_kind(&address), "loopback"))
        event_warning("other machines can connect, and tokens travel as plain text; put TLS in "
                      "front, or use an ssh tunnel");
    return fd_take(&fd);
}

static void on_library_ready(UNUSED void *context, UNUSED unsigned events)
{
}

static void on_library_due(UNUSED void *context)
{
}

void server_run(struct arena *arena, const struct service *service, const char *address,
                struct error *error)
{
    static struct server server;
    server = (struct server){.listener.accepted = doorway_accept, .service = service};
    int fd = libmicrohttpd_load(error) ? listen_at(arena, address, &server.logins, error) : -1;
    if (fd < 0)
        return;
    server.daemon =
        mhd.start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME, 0,
                         NULL, NULL, on_request, &server, MHD_OPTION_NOTIFY_CONNECTION,
                         on_connection, &server, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)SEND_S,
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)4 * READ_STEP, MHD_OPTION_END);
    if (!server.daemon) {
        error_set(error, "libmicrohttpd did not start");
        return;
    }
    struct loop *loop = loop_new();
    struct timer due = {.expired = on_library_due};
    struct watch library = {
        .fd = mhd.get_daemon_info(server.daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
        .ready = on_library_ready};
    listener_take(&server.listener, loop, (int[]){fd, -1});
    loop_watch(loop, &library, LOOP_READ);
    for (MHD_UNSIGNED_LONG_LONG pause_ms; mhd.run(server.daemon) == MHD_YES; loop_turn(loop))
        if (mhd.get_timeout(server.daemon, &pause_ms) == MHD_YES)
            loop_start_timer(loop, &due, pause_ms);
    error_set(error, "libmicrohttpd has failed");
}
