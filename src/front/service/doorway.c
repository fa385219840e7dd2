/* libmicrohttpd answers a malformed head in HTML, and a stalled one not at all. So a head is looked
 * at before the library gets the connection, and strangers never reach it but for the page. */
#include "base/clock.h"
#include "front/service/bundle.h"
#include "front/service/visit.h"
#include "run/audit/audit.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_VISITS = 256, HEAD_BYTES = 16 * 1024, HEAD_MS = 10000, LINGER_MS = 2000 };

void doorway_forget(struct visit *visit)
{
    struct visit **link = &visit->server->visits;
    while (*link != visit)
        link = &(*link)->next;
    *link = visit->next;
    loop_watch(visit->server->listener.loop, &visit->watch, 0);
    loop_stop_timer(visit->server->listener.loop, &visit->timer);
    if (!visit->is_handed_over)
        close(visit->socket);
    buffer_free(&visit->body);
    buffer_free(&visit->reply);
    arena_free(&visit->arena);
    free(visit);
}

static void on_lingered(void *visit)
{
    doorway_forget(visit);
}

/* Closed with input unread, the connection would be reset, and the answer lost. */
static void on_more_input(void *context, UNUSED unsigned events)
{
    struct visit *visit = context;
    ssize_t got = recv(visit->socket, NULL, BUNDLE_MAX_BYTES, MSG_TRUNC | MSG_DONTWAIT);
    if (!got || (got < 0 && errno != EAGAIN))
        doorway_forget(visit);
}

void doorway_refuse(struct visit *visit, unsigned status, const char *text)
{
    struct loop *loop = visit->server->listener.loop;
    AUTO_BUFFER struct buffer body = {0};
    struct json *object = json_new(&visit->arena, JSON_OBJECT);
    json_put_text(&visit->arena, object, "error", text);
    json_write(object, JSON_ONE_LINE, &body);
    /* A browser would put up a dialog of its own for Basic. */
    bool is_of_page = http_find_field(&visit->request.head, LOGIN_PROOF_HEADER);
    const char *answer = arena_format(
        &visit->arena,
        "HTTP/1.1 %u Refused\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n"
        "X-Content-Type-Options: nosniff\r\n%sConnection: close\r\n\r\n%s",
        status, body.length,
        status != 401 ? ""
        : is_of_page  ? "WWW-Authenticate: Bearer realm=\"qodersbx\"\r\n"
                      : "WWW-Authenticate: Basic realm=\"qodersbx\"\r\n",
        body.bytes);
    send(visit->socket, answer, strlen(answer), MSG_DONTWAIT | MSG_NOSIGNAL);
    shutdown(visit->socket, visit->is_handed_over ? SHUT_RDWR : SHUT_WR);
    if (visit->is_handed_over)
        return;
    visit->watch.ready = on_more_input;
    visit->timer.expired = on_lingered;
    loop_watch(loop, &visit->watch, LOOP_READ);
    loop_start_timer(loop, &visit->timer, LINGER_MS);
}

static void on_stalled(void *visit)
{
    doorway_refuse(visit, 408, "the request took too long to arrive");
}

static void on_delay_over(void *context)
{
    struct visit *visit = context;
    struct json *record = audit_record(&visit->arena, "request", "", "refused");
    json_put_text(&visit->arena, json_get(record, "command"), NULL, "login");
    json_put_integer(&visit->arena, record, "status", 401);
    audit_write(&visit->arena, record);
    doorway_refuse(visit, 401, "the name or the token is wrong, or the session has ended");
}

static void hand_over(struct visit *visit)
{
    union address_socket peer = {0};
    socklen_t size = sizeof peer;
    getpeername(visit->socket, &peer.any, &size);
    loop_start_timer(visit->server->listener.loop, &visit->timer, HEAD_MS);
    visit->is_handed_over = true;
    if (mhd.add_connection(visit->server->daemon, visit->socket, &peer.any, size) != MHD_YES)
        doorway_forget(visit);
}

static void admit(struct visit *visit)
{
    struct server *server = visit->server;
    const struct http_head *head = &visit->request.head;
    const char *foreign = login_check_site(&visit->arena, &server->logins, head, visit->socket);
    bool is_open = !text_starts_with(visit->request.path, "/v1/");
    visit->login = login_check(&visit->arena, &server->logins, head);
    if (foreign) {
        doorway_refuse(visit, 403, foreign);
    } else if (!is_open && !visit->login.user && visit->login.was_tried) {
        visit->timer.expired = on_delay_over;
        loop_start_timer(server->listener.loop, &visit->timer, login_delay_ms(&server->logins));
    } else if (!is_open && !visit->login.user) {
        doorway_refuse(visit, 401, "log in with a token of `qodersbx serve --add-user NAME`");
    } else if (is_open && (head->is_chunked || strtoull(head->content_length ?: "0", NULL, 10))) {
        doorway_refuse(visit, 404, "there is no such route; /openapi.json describes them");
    } else if (strtoull(head->content_length ?: "0", NULL, 10) >= BUNDLE_MAX_BYTES) {
        doorway_refuse(visit, 413, "a request must be under 64 MiB");
    } else {
        hand_over(visit);
    }
}

/* The bytes are left for the library, so the socket is told to wake us only for more. */
static void on_head(void *context, UNUSED unsigned events)
{
    struct visit *visit = context;
    char bytes[HEAD_BYTES];
    int awaited = 1;
    getsockopt(visit->socket, SOL_SOCKET, SO_RCVLOWAT, &awaited, &(socklen_t){sizeof awaited});
    ssize_t got = recv(visit->socket, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);
    size_t length = got > 0 ? http_head_length(bytes, (size_t)got) : 0;
    bool is_over = length || got < awaited || got == HEAD_BYTES;
    setsockopt(visit->socket, SOL_SOCKET, SO_RCVLOWAT, &(int){is_over ? 1 : (int)got + 1},
               sizeof(int));
    if (!is_over)
        return;
    loop_watch(visit->server->listener.loop, &visit->watch, 0);
    const char *fault = length
                            ? http_parse_request_here(&visit->arena, bytes, length, &visit->request)
                            : "the request's head is cut short, or over 16 KiB";
    if (fault)
        doorway_refuse(visit, got == HEAD_BYTES && !length ? 431 : 400, fault);
    else
        admit(visit);
}

void doorway_accept(struct listener *listener, int socket)
{
    struct server *server = (struct server *)listener;
    struct visit *oldest = NULL;
    size_t count = 0;
    for (struct visit *each = server->visits; each; each = each->next, count++)
        oldest = each->is_handed_over ? oldest : each;
    /* Strangers make room for the next, who may be a user. */
    if (count >= MOST_VISITS && oldest)
        doorway_forget(oldest);
    struct visit *visit = memory_new(sizeof *visit);
    *visit = (struct visit){.next = server->visits,
                            .server = server,
                            .socket = socket,
                            .started_ms = clock_ms(),
                            .watch = {.fd = socket, .ready = on_head, .context = visit},
                            .timer = {.expired = on_stalled, .context = visit}};
    server->visits = visit;
    loop_watch(listener->loop, &visit->watch, LOOP_READ);
    loop_start_timer(listener->loop, &visit->timer, HEAD_MS);
    if (count >= MOST_VISITS && !oldest)
        doorway_refuse(visit, 503, "the service is busy; try again");
}
