/* Both sides of an opened TLS connection: towards the sandbox, a certificate authority that exists
 * only in this process; towards servers, the roots that the user trusts. */
#pragma once

#include "base/libssl.h"
#include "base/text.h"
#include "formats/domain.h"

#include <pthread.h>

struct certificate {
    const unsigned char *der;
    size_t length;
};

struct authority {
    struct strings files; /* of further roots; set before authority_make() */
    VECTOR(struct certificate) roots;
    struct certificate own;
    X509 *issuer;
    EVP_PKEY *issuer_key;
    EVP_PKEY *site_key;
    SSL_CTX *for_clients;
    SSL_CTX *for_servers;
    pthread_mutex_t lock;
    bool knows_roots; /* to parse them takes longer than most commands */
};

bool authority_make(struct arena *arena, struct authority *authority, struct error *error);
/* For workers. Each is ready for its handshake; NULL on a failure. */
SSL *authority_meet_client(struct authority *authority, const struct domain *target);
SSL *authority_meet_server(struct authority *authority, const struct domain *target);
