/* What the key process and the resolver read, and the screen that replies pass through. */
#include "formats/dns.h"
#include "formats/http.h"
#include "formats/request_rule.h"
#include "formats/screen.h"
#include "formats/stand_in.h"
#include "fuzz.h"
#include "network/keys/keyring.h"

#include <stdlib.h>
#include <string.h>

#define KEY "sk-Zq81abababZq81ababab7"

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("\1\2\1\0\0\1\0\0\0\0\0\0\3www\4test\0\0\1\0\1"),
    FUZZ_SEED("GET /me/%2e%2E/@a%2fb;c?d HTTP/1.1\r\nHost: a.test:1\r\nX: Basic bWU6eA==\r\n\r\n"),
    FUZZ_SEED("/me/a%252e./%6d//\\"),
    FUZZ_SEED("GET https://*.a.test:443/me/*/%2F*"),
    FUZZ_SEED("NAME=a.test,http://*.b.test:1,$URL < gh 'auth token'"),
    FUZZ_SEED(
        "{\"A\": {\"hosts\": [\"a.test\"], \"command\": [\"it's\", \"\"], \"baseUrlEnv\": \"B\"}}"),
    FUZZ_SEED("sk-Zq81abab" KEY "sk-" KEY KEY " c2stWnE4MWFiYWJhYlpxODFhYmFiYWI3 sk-Zq81"),
    {0},
};

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void check_query(const uint8_t *bytes, size_t length)
{
    struct dns_query query;
    AUTO_BUFFER struct buffer answer = {0};
    if (!dns_read_query(bytes, length, &query))
        return;
    dns_write_answer(&query, &(struct address){{0}}, &answer);
    require(query.length <= length && answer.length <= query.length + 16 && !query.host.is_address);
}

/* A path that passes has one spelling, and cannot climb. */
static void check_path(struct arena *arena, const char *text)
{
    const char *path = request_rule_path(arena, text);
    if (path)
        require(text_equal(path, request_rule_path(arena, path)) && !strstr(path, "/../") &&
                !strstr(path, "%2E") && !strstr(path, "//"));
    struct request_rule rule;
    struct error error;
    if (request_rule_parse(arena, text, &rule, &error) && !strchr(rule.path, '*'))
        require(request_rule_matches(&rule, rule.method, rule.path));
}

static void check_request(struct arena *arena, const char *bytes, size_t length)
{
    struct domain server = {.name = "a.test", .port = 1};
    struct held_key key = {.stand_in = "x"};
    struct http_request request, again;
    size_t head = http_head_length(bytes, length);
    if (!head || http_parse_request_to(arena, bytes, head, &server, &request) ||
        request.head.fields.count > 250)
        return;
    keyring_put_in(arena, &key, KEY, &request.head);
    AUTO_BUFFER struct buffer out = {0};
    http_write_request(&out, &request, NULL);
    require(http_head_length(out.bytes, out.length) == out.length);
    require(!http_parse_request_to(arena, out.bytes, out.length, &server, &again) &&
            text_equal(again.path, request.path) && again.head.body.left == request.head.body.left);
}

static void check_grant(struct arena *arena, const char *text)
{
    struct error error;
    struct key_grant grant, again;
    const struct json *member = json_first(json_parse(arena, text, strlen(text), &error));
    text = member && member->key ? key_grant_read(arena, member, &error) : text;
    if (!text || !key_grant_parse(arena, text, &grant, &error))
        return;
    const char *spelled = key_grant_format(arena, &grant);
    require(key_grant_parse(arena, spelled, &again, &error) &&
            text_equal(spelled, key_grant_format(arena, &again)));
}

/* However a stream is cut, it keeps its length and loses the key, with all but its first bytes. */
static void check_screen(struct arena *arena, const char *bytes, size_t length)
{
    struct screen screen = {0};
    AUTO_BUFFER struct buffer out = {0};
    screen_add_key(arena, &screen, KEY, stand_in_make(arena, "NAME", KEY));
    size_t step = 1 + length % 9;
    for (size_t at = 0, taken; at < length; at += step) {
        screen_put(&screen, bytes + at, SMALLER(step, length - at));
        const char *ready = screen_take(&screen, at + step >= length, &taken);
        buffer_add(&out, ready, taken);
    }
    buffer_free(&screen.window);
    require(out.length == length);
    const char *found = length ? memmem(bytes, length, KEY, strlen(KEY)) : NULL;
    if (found)
        require(!memmem(out.bytes, length, KEY, strlen(KEY)) &&
                memcmp(out.bytes + (found - bytes) + 6, &KEY[6], 4) != 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    const char *text = arena_copy_bytes(&arena, bytes, length);
    check_query(bytes, length);
    check_path(&arena, text);
    check_request(&arena, (const char *)bytes, length);
    check_grant(&arena, text);
    check_screen(&arena, (const char *)bytes, length);
    if (strlen(text) >= STAND_IN_SHORTEST) {
        const char *stand_in = stand_in_make(&arena, "NAME", text);
        require(strlen(stand_in) == strlen(text) && !text_equal(stand_in, text));
    }
    return 0;
}
