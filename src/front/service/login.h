/* Who may talk to the service. */
#pragma once

#include "base/sha256.h"
#include "formats/http.h"

enum { LOGIN_SESSIONS = 256 };

/* A browser sends its cookies to every port of a host, such as one that a sandbox has published. So
 * the cookie counts only with the page's proof, which no other origin can read. */
#define LOGIN_PROOF_HEADER "X-Qodersbx-Page"

struct page_session {
    struct sha256_hex cookie;
    struct sha256_hex proof;
    struct sha256_hex token; /* its hash, so that the session ends with the user */
    uint64_t ends_ms;
};

struct logins {
    const char *host; /* that --listen names */
    uint16_t port;
    struct page_session sessions[LOGIN_SESSIONS];
    size_t begun;
    uint64_t next_refusal_ms;
};

struct login {
    const char *user; /* NULL if it failed */
    bool was_tried;
    struct sha256_hex token;
    struct page_session *session; /* if it came by one */
};

/* What is wrong with the request's Host or Origin, or NULL. */
const char *login_check_site(struct arena *arena, const struct logins *logins,
                             const struct http_head *head, int socket);
struct login login_check(struct arena *arena, struct logins *logins, const struct http_head *head);
/* How long the answer to a failed one has to wait. */
uint64_t login_delay_ms(struct logins *logins);
struct page_session *login_begin_session(struct logins *logins, const struct login *login);
/* The value of Set-Cookie; with NULL, one that removes it. */
const char *login_cookie(struct arena *arena, const struct logins *logins,
                         const struct page_session *session);
