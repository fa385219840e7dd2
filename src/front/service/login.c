#include "front/service/login.h"

#include "base/clock.h"
#include "formats/base64.h"
#include "front/service/users.h"

#include <string.h>

enum { SESSION_MS = 12 * 3600 * 1000, DELAY_STEP_MS = 500, LONGEST_DELAY_MS = 10000 };

static const char *field(const struct http_head *head, const char *name)
{
    const struct http_field *found = http_find_field(head, name);
    return found ? found->value : NULL;
}

static bool is_own_address(const char *name, int socket)
{
    union address_socket local;
    struct address named;
    struct address own;
    return address_parse(name, &named) &&
           getsockname(socket, &local.any, &(socklen_t){sizeof local}) == 0 &&
           address_from_socket(&local.any, &own) &&
           (!memcmp(&named, &own, sizeof own) ||
            text_equal(address_local_kind(&named), "loopback"));
}

const char *login_check_site(struct arena *arena, const struct logins *logins,
                             const struct http_head *head, int socket)
{
    const char *host = text_lower(arena, field(head, "Host") ?: "");
    const char *origin = field(head, "Origin");
    const char *name = *host == '[' ? arena_copy_bytes(arena, host + 1, strcspn(host + 1, "]"))
                                    : arena_copy_bytes(arena, host, strcspn(host, ":"));
    if (!text_equal(name, "localhost") && !text_equal(name, logins->host) &&
        !is_own_address(name, socket))
        return "the Host header names another site; use the name or address that --listen has";
    origin = origin ? text_lower(arena, origin) : NULL;
    return !origin ||
                   text_equal(text_after(origin, "http://") ?: text_after(origin, "https://"), host)
               ? NULL
               : "the request comes from a page of another site";
}

static bool is_same_secret(const char *given, const struct sha256_hex *own)
{
    return text_equal(sha256_of(given, strlen(given)).text,
                      sha256_of(own->text, strlen(own->text)).text);
}

static struct page_session *find_session(struct arena *arena, struct logins *logins,
                                         const struct http_head *head)
{
    const char *proof = field(head, LOGIN_PROOF_HEADER);
    struct strings cookies = text_split(arena, field(head, "Cookie") ?: "", "; ");
    const char *cookie = strings_lookup(&cookies, arena_format(arena, "qodersbx-%u", logins->port));
    for (size_t i = 0; proof && cookie && i < LOGIN_SESSIONS; i++) {
        struct page_session *each = &logins->sessions[i];
        if (each->ends_ms > clock_ms() && is_same_secret(cookie, &each->cookie) &&
            is_same_secret(proof, &each->proof))
            return each;
    }
    return NULL;
}

struct login login_check(struct arena *arena, struct logins *logins, const struct http_head *head)
{
    const char *given = field(head, "Authorization");
    struct strings words = text_split(arena, given ?: "", " ");
    const char *scheme = words.count == 2 ? text_lower(arena, words.items[0]) : NULL;
    const char *token = text_equal(scheme, "bearer") ? words.items[1] : "";
    const char *name = NULL;
    AUTO_BUFFER struct buffer pair = {0};
    if (text_equal(scheme, "basic") && base64_decode(words.items[1], &pair) &&
        strchr(buffer_text(&pair), ':')) {
        token = strchr(pair.bytes, ':') + 1;
        name = arena_copy_bytes(arena, pair.bytes, strcspn(pair.bytes, ":"));
    }
    struct login login = {.session = given ? NULL : find_session(arena, logins, head),
                          .was_tried = given || field(head, LOGIN_PROOF_HEADER)};
    login.token = login.session ? login.session->token : sha256_of(token, strlen(token));
    login.user = users_find(arena, &login.token);
    login.user = !name || text_equal(name, login.user) ? login.user : NULL;
    return login;
}

uint64_t login_delay_ms(struct logins *logins)
{
    uint64_t now = clock_ms();
    logins->next_refusal_ms =
        SMALLER(LARGER(logins->next_refusal_ms, now) + DELAY_STEP_MS, now + LONGEST_DELAY_MS);
    return logins->next_refusal_ms - now;
}

struct page_session *login_begin_session(struct logins *logins, const struct login *login)
{
    struct page_session *session = &logins->sessions[logins->begun++ % LOGIN_SESSIONS];
    *session = (struct page_session){users_random(), users_random(), login->token,
                                     clock_ms() + SESSION_MS};
    return session;
}

const char *login_cookie(struct arena *arena, const struct logins *logins,
                         const struct page_session *session)
{
    return arena_format(arena, "qodersbx-%u=%s; Path=/v1; HttpOnly; SameSite=Strict%s",
                        logins->port, session ? session->cookie.text : "",
                        session ? "" : "; Max-Age=0");
}
