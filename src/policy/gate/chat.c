#include "policy/gate/chat.h"

#include "base/event.h"
#include "base/libcurl.h"

#include <poll.h>
#include <string.h>

enum {
    TIMEOUT_MS = 10000,
    RETRIES = 3,
    FIRST_PAUSE_MS = 200,
    MOST_WAITED_SECONDS = 30,
    LARGEST_RESPONSE = 1 << 20,
};

/* Some models refuse these, and answer well without them. */
static const char *const optional_keys[] = {"temperature", "response_format"};

struct chat_exchange {
    const char *url;
    const char *authorization; /* a whole header, or NULL */
    struct buffer *request;
    struct buffer *response;
    long status;            /* 0 until the server answers */
    curl_off_t retry_after; /* seconds, or 0 */
};

static void add_message(struct arena *arena, struct json *messages, const char *role,
                        const char *content)
{
    struct json *message = json_put_object(arena, messages, NULL);
    json_put_text(arena, message, "role", role);
    json_put_text(arena, message, "content", content);
}

static struct json *make_request(struct arena *arena, const char *model, const char *instructions,
                                 const char *question)
{
    struct json *body = json_new(arena, JSON_OBJECT);
    if (model)
        json_put_text(arena, body, "model", model);
    json_put_integer(arena, body, "temperature", 0);
    json_put_text(arena, json_put_object(arena, body, "response_format"), "type", "json_object");
    struct json *messages = json_put_array(arena, body, "messages");
    add_message(arena, messages, "system", instructions);
    add_message(arena, messages, "user", question);
    return body;
}

static size_t collect(char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *response = context;
    if (response->length + size * count > LARGEST_RESPONSE)
        return 0;
    buffer_add(response, bytes, size * count);
    return size * count;
}

static bool post(struct chat_exchange *exchange, const struct json *body, struct error *error)
{
    exchange->status = 0;
    exchange->retry_after = 0;
    buffer_truncate(exchange->request, 0);
    json_write(body, JSON_ONE_LINE, exchange->request);
    buffer_truncate(exchange->response, 0);
    CURL *curl = libcurl.easy_init();
    if (!curl)
        return error_set(error, "libcurl did not start");
    struct curl_slist *headers = libcurl.slist_append(NULL, "Content-Type: application/json");
    headers = libcurl.slist_append(headers, "Expect:");
    if (exchange->authorization)
        headers = libcurl.slist_append(headers, exchange->authorization);
    libcurl.easy_setopt(curl, CURLOPT_URL, exchange->url);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    libcurl.easy_setopt(curl, CURLOPT_USERAGENT, "qodersbx/" QODERSBX_VERSION);
    libcurl.easy_setopt(curl, CURLOPT_POSTFIELDS, buffer_text(exchange->request));
    libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, exchange->response);
    libcurl.easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    CURLcode code = libcurl.easy_perform(curl);
    if (code == CURLE_OK) {
        libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &exchange->status);
        libcurl.easy_getinfo(curl, CURLINFO_RETRY_AFTER, &exchange->retry_after);
    }
    libcurl.easy_cleanup(curl);
    libcurl.slist_free_all(headers);
    return code == CURLE_OK || error_set(error, "%s", libcurl.easy_strerror(code));
}

static const char *read_reply(struct arena *arena, const struct chat_exchange *exchange,
                              struct error *error)
{
    struct json *body =
        json_parse(arena, buffer_text(exchange->response), exchange->response->length, error);
    if (exchange->status != 200) {
        const char *said = json_get_text(json_get(body, "error"), "message");
        error_set(error, "HTTP status %ld%s%.200s", exchange->status, said ? ": " : "",
                  said ? said : "");
        return NULL;
    }
    struct json *choice = json_first(json_get(body, "choices"));
    const char *reply = json_get_text(json_get(choice, "message"), "content");
    if (!reply)
        error_set(error, "the response is no chat completion");
    return reply;
}

/* A wrong key, model or address stays wrong. */
static bool may_pass(long status)
{
    return status < 300 || status == 408 || status == 429 || status >= 500;
}

/* False if the server asks for more patience than is left. */
static bool pause_before(int retry, curl_off_t asked, curl_off_t *patience, struct error *error)
{
    if (asked <= 0) {
        poll(NULL, 0, FIRST_PAUSE_MS << retry);
        return true;
    }
    if (asked > *patience)
        return error_hint(error, "it asks for a wait of %lld s, and %d s in all is the most",
                          (long long)asked, MOST_WAITED_SECONDS);
    *patience -= asked;
    event_notice("the review's server is busy; waiting %d s, as it asks", (int)asked);
    poll(NULL, 0, (int)asked * 1000);
    return true;
}

static bool prepare(struct arena *arena, const struct review_settings *api,
                    struct chat_exchange *exchange, struct error *error)
{
    if (!text_starts_with(api->url, "https://") && !text_starts_with(api->url, "http://"))
        return error_set(error, "the address must start with https:// or http://");
    exchange->url = arena_format(arena, "%s%schat/completions", api->url,
                                 text_ends_with(api->url, "/") ? "" : "/");
    if (!api->api_key_variable)
        return true;
    const char *key = text_from_environment(api->api_key_variable);
    key = key ? text_trim(arena, key) : "";
    if (!*key || strpbrk(key, "\r\n"))
        return error_set(error, "%s does not hold the API's key", api->api_key_variable);
    exchange->authorization = arena_format(arena, "Authorization: Bearer %s", key);
    return true;
}

bool chat_ask(struct arena *arena, const struct review_settings *api, const char *instructions,
              const char *question, chat_reader *reader, void *result, struct error *error)
{
    AUTO_BUFFER struct buffer request = {0};
    AUTO_BUFFER struct buffer response = {0};
    struct chat_exchange exchange = {.request = &request, .response = &response};
    if (!prepare(arena, api, &exchange, error) || !libcurl_load(error))
        return false;
    struct json *body = make_request(arena, api->model, instructions, question);
    curl_off_t patience = MOST_WAITED_SECONDS;
    size_t dropped = 0;
    for (int retry = 0;;) {
        const char *reply =
            post(&exchange, body, error) ? read_reply(arena, &exchange, error) : NULL;
        if (reply && reader(arena, reply, result, error))
            return true;
        if ((exchange.status == 400 || exchange.status == 422) && dropped < COUNT_OF(optional_keys))
            json_remove(body, json_get(body, optional_keys[dropped++]));
        else if (retry == RETRIES || !may_pass(exchange.status) ||
                 !pause_before(retry++, exchange.retry_after, &patience, error))
            return false;
    }
}
