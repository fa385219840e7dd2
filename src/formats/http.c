#include "formats/http.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { FIELDS_MAX = 256, LENGTH_DIGITS_MAX = 18, TLS_PORT = 443 };

/* These speak of one connection, or are written anew. */
static const char *const own_fields[] = {
    "Connection",          "Content-Length",   "Host", "Keep-Alive",        "Proxy-Authenticate",
    "Proxy-Authorization", "Proxy-Connection", "TE",   "Transfer-Encoding", "Upgrade",
};

size_t http_head_length(const char *bytes, size_t length)
{
    for (size_t i = 1; i < length; i++)
        if (bytes[i] == '\n' &&
            (bytes[i - 1] == '\n' || (i > 1 && bytes[i - 1] == '\r' && bytes[i - 2] == '\n')))
            return i + 1;
    return 0;
}

/* A copy to cut up, or NULL if there is a control character in it. */
static char *copy_text(struct arena *arena, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        bool ends_line =
            bytes[i] == '\n' || (bytes[i] == '\r' && i + 1 < length && bytes[i + 1] == '\n');
        if (iscntrl((unsigned char)bytes[i]) && bytes[i] != '\t' && !ends_line)
            return NULL;
    }
    return arena_copy_bytes(arena, bytes, length);
}

static char *take_line(char **rest)
{
    char *line = *rest;
    *rest += strcspn(line, "\n");
    *rest += **rest == '\n';
    line[strcspn(line, "\r\n")] = '\0';
    return line;
}

static bool is_token(const char *text)
{
    return *text && !text[text_name_length(text, "!#$%&'*+-.^_`|~")];
}

static bool is_digits(const char *text, size_t most)
{
    return *text && strlen(text) <= most && !text[strspn(text, "0123456789")];
}

static bool connection_names(const struct http_head *head, const char *token)
{
    EACH (field, &head->fields) {
        if (strcasecmp(field->name, "Connection") != 0 &&
            strcasecmp(field->name, "Proxy-Connection") != 0)
            continue;
        for (const char *next = field->value; *next; next += strspn(next, ", \t")) {
            size_t length = strcspn(next, ", \t");
            if (length == strlen(token) && !strncasecmp(next, token, length))
                return true;
            next += length;
        }
    }
    return false;
}

static const char *note_field(struct http_head *head, const struct http_field *field)
{
    if (!strcasecmp(field->name, "Content-Length")) {
        if (!is_digits(field->value, LENGTH_DIGITS_MAX) ||
            (head->content_length && !text_equal(head->content_length, field->value)))
            return "its Content-Length is not one number";
        head->content_length = field->value;
    } else if (!strcasecmp(field->name, "Transfer-Encoding")) {
        if (head->is_chunked || strcasecmp(field->value, "chunked") != 0 || !head->minor_version)
            return "its Transfer-Encoding is not HTTP/1.1's chunked";
        head->is_chunked = true;
    } else if (!strcasecmp(field->name, "Upgrade")) {
        head->upgrade = field->value;
    }
    return NULL;
}

static const char *parse_fields(struct arena *arena, char *rest, struct http_head *head)
{
    for (char *line; *(line = take_line(&rest));) {
        const char *name = strsep(&line, ":");
        if (!line || !is_token(name))
            return "a header line has no proper name";
        if (head->fields.count == FIELDS_MAX)
            return "it has too many header lines";
        struct http_field field = {name, text_trim(arena, line)};
        PUSH(arena, &head->fields, field);
        const char *fault = note_field(head, &field);
        if (fault)
            return fault;
    }
    if (head->is_chunked)
        head->body.state = HTTP_BODY_CHUNKED;
    else if (head->content_length)
        head->body = http_body_of_length(strtoull(head->content_length, NULL, 10));
    if (!connection_names(head, "upgrade"))
        head->upgrade = NULL;
    head->keeps_alive = head->minor_version && !connection_names(head, "close");
    return NULL;
}

static bool parse_version(const char *text, struct http_head *head)
{
    head->minor_version = text_equal(text, "HTTP/1.1");
    return head->minor_version || text_equal(text, "HTTP/1.0");
}

static const char *parse_url(struct arena *arena, const char *url, struct http_request *request)
{
    request->wants_tls = !strncasecmp(url, "https://", strlen("https://"));
    if (!request->wants_tls && strncasecmp(url, "http://", strlen("http://")) != 0)
        return "this is a proxy, which needs a whole http:// URL or CONNECT";
    const char *host = strstr(url, "//") + 2;
    const char *path = host + strcspn(host, "/?");
    const char *at = memrchr(host, '@', (size_t)(path - host));
    host = at ? at + 1 : host;
    request->path = *path == '/' ? path : arena_format(arena, "/%s", path);
    if (!domain_parse(host, (size_t)(path - host), request->wants_tls ? TLS_PORT : HTTP_PORT,
                      &request->target))
        return "its URL names no proper host";
    return NULL;
}

static const char *parse_head(struct arena *arena, const char *bytes, size_t length,
                              struct http_request *request)
{
    *request = (struct http_request){0};
    char *rest = copy_text(arena, bytes, length);
    if (!rest)
        return "it holds a control character";
    char *line = take_line(&rest);
    request->method = strsep(&line, " ");
    request->path = strsep(&line, " ");
    if (!is_token(request->method) || !parse_version(line, &request->head) ||
        strchr(request->path, '\t'))
        return "its first line is not METHOD TARGET HTTP/1.1";
    const char *fault = parse_fields(arena, rest, &request->head);
    size_t lengths = request->head.is_chunked;
    EACH (field, &request->head.fields)
        lengths += !strcasecmp(field->name, "Content-Length");
    /* In any case: a next proxy might take "connect" for a tunnel. */
    request->is_tunnel = !strcasecmp(request->method, "CONNECT");
    return !fault && lengths > 1 ? "it gives its body's length twice" : fault;
}

const char *http_parse_request(struct arena *arena, const char *bytes, size_t length,
                               struct http_request *request)
{
    const char *fault = parse_head(arena, bytes, length, request);
    if (fault || !request->is_tunnel)
        return fault ?: parse_url(arena, request->path, request);
    if (!domain_parse(request->path, strlen(request->path), 0, &request->target) ||
        !request->target.port)
        return "CONNECT needs HOST:PORT";
    return NULL;
}

const char *http_parse_request_here(struct arena *arena, const char *bytes, size_t length,
                                    struct http_request *request)
{
    const char *fault = parse_head(arena, bytes, length, request);
    if (!fault && (request->is_tunnel || *request->path != '/'))
        return "its target is not a path";
    return fault;
}

const char *http_parse_request_to(struct arena *arena, const char *bytes, size_t length,
                                  const struct domain *server, struct http_request *request)
{
    const char *fault = http_parse_request_here(arena, bytes, length, request);
    if (fault)
        return fault;
    request->target = *server;
    EACH (field, &request->head.fields) {
        struct domain named;
        if (!strcasecmp(field->name, "Host") &&
            !(domain_parse(field->value, strlen(field->value), 0, &named) &&
              domain_is_same_host(&named, server)))
            return "its Host is not the one that the connection was opened to";
    }
    return NULL;
}

const char *http_parse_response(struct arena *arena, const char *bytes, size_t length,
                                const char *method, struct http_response *response)
{
    *response = (struct http_response){.head.body.state = HTTP_BODY_ENDLESS};
    struct http_head *head = &response->head;
    char *rest = copy_text(arena, bytes, length);
    if (!rest)
        return "it holds a control character";
    char *line = take_line(&rest);
    const char *version = strsep(&line, " ");
    const char *status = strsep(&line, " ");
    if (!parse_version(version, head) || !status || !is_digits(status, 3) || atoi(status) < 100)
        return "its first line is not HTTP/1.1 STATUS REASON";
    response->status = (unsigned)atoi(status);
    response->reason = line ? line : "";
    const char *fault = parse_fields(arena, rest, head);
    if (response->status < 200 || response->status == 204 || response->status == 304 ||
        text_equal(method, "HEAD"))
        head->body = http_body_of_length(0);
    if (response->status != 101)
        head->upgrade = NULL;
    head->keeps_alive &= head->body.state != HTTP_BODY_ENDLESS;
    return fault;
}

struct http_field *http_find_field(const struct http_head *head, const char *name)
{
    EACH (field, &head->fields)
        if (!strcasecmp(field->name, name))
            return field;
    return NULL;
}

void http_remove_fields(struct http_head *head, const char *name)
{
    size_t kept = 0;
    EACH (field, &head->fields)
        if (strcasecmp(field->name, name) != 0)
            head->fields.items[kept++] = *field;
    head->fields.count = kept;
}

static bool is_passed_on(const struct http_head *head, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(own_fields); i++)
        if (!strcasecmp(name, own_fields[i]))
            return false;
    return !connection_names(head, name);
}

static void write_fields(struct buffer *out, const struct http_head *head)
{
    EACH (field, &head->fields)
        if (is_passed_on(head, field->name))
            buffer_format(out, "%s: %s\r\n", field->name, field->value);
    if (head->is_chunked)
        buffer_add_text(out, "Transfer-Encoding: chunked\r\n");
    else if (head->content_length)
        buffer_format(out, "Content-Length: %s\r\n", head->content_length);
    if (head->upgrade)
        buffer_format(out, "Connection: Upgrade\r\nUpgrade: %s\r\n", head->upgrade);
    else if (!head->keeps_alive)
        buffer_add_text(out, "Connection: close\r\n");
    buffer_add_text(out, "\r\n");
}

void http_write_request(struct buffer *out, const struct http_request *request,
                        const char *proxy_fields)
{
    struct domain_text host =
        domain_format(&request->target, request->wants_tls ? TLS_PORT : HTTP_PORT);
    buffer_format(out, "%s ", request->method);
    if (proxy_fields)
        buffer_format(out, "http://%s", host.text);
    buffer_format(out, "%s HTTP/1.%u\r\nHost: %s\r\n%s", request->path, request->head.minor_version,
                  host.text, proxy_fields ? proxy_fields : "");
    write_fields(out, &request->head);
}

void http_write_response(struct buffer *out, const struct http_response *response)
{
    buffer_format(out, "HTTP/1.1 %u %s\r\n", response->status, response->reason);
    write_fields(out, &response->head);
}

static const char *reason_of(unsigned status)
{
    switch (status) {
    case 400:
        return "Bad Request";
    case 403:
        return "Forbidden";
    case 408:
        return "Request Timeout";
    case 431:
        return "Request Header Fields Too Large";
    case 504:
        return "Gateway Timeout";
    default:
        return "Bad Gateway";
    }
}

void http_write_error(struct buffer *out, unsigned status, const char *text)
{
    buffer_format(out,
                  "HTTP/1.1 %u %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                  "Connection: close\r\n\r\nqodersbx: %s\n",
                  status, reason_of(status), strlen("qodersbx: \n") + strlen(text), text);
}
