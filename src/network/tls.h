/* TLS on a non-blocking socket. Only the key process, which has loaded libssl, gets here. Failures
 * are as for the socket itself, with EPROTO for a fault in TLS. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* A whole record is read at once, so that none waits unseen by poll(). */
enum { TLS_RECORD_MAX = 16 * 1024, TLS_FIRST_BYTE = 0x16 };

struct ssl_st;

/* For a worker. Returns NULL, or why it failed. */
const char *tls_shake_hands(struct ssl_st *tls, int fd, int timeout_ms);
ssize_t tls_receive(struct ssl_st *tls, char room[TLS_RECORD_MAX]);
ssize_t tls_send(struct ssl_st *tls, const char *bytes, size_t length);
void tls_send_end(struct ssl_st *tls);
/* `*tls` may be NULL. */
void tls_free(struct ssl_st **tls);
