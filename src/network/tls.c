#include "network/tls.h"

#include "base/clock.h"
#include "base/libssl.h"
#include "network/worker.h"

#include <limits.h>

const char *tls_shake_hands(SSL *tls, int fd, int timeout_ms)
{
    uint64_t deadline = clock_ms() + (uint64_t)timeout_ms;
    libssl.ERR_clear_error();
    libssl.SSL_set_fd(tls, fd);
    for (int result; (result = libssl.SSL_do_handshake(tls)) != 1;) {
        int need = libssl.SSL_get_error(tls, result);
        long verdict = libssl.SSL_get_verify_result(tls);
        if (verdict != X509_V_OK)
            return libssl.X509_verify_cert_error_string(verdict);
        if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE)
            return libssl.ERR_reason_error_string(libssl.ERR_peek_error()) ?: "it was closed";
        struct pollfd fds[2] = {{fd, need == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, 0}};
        uint64_t now = clock_ms();
        if (now >= deadline || !worker_poll(fds, 1, (int)(deadline - now)))
            return "it has stalled";
    }
    return NULL;
}

static ssize_t as_for_socket(SSL *tls, int result)
{
    if (result > 0)
        return result;
    int cause = errno;
    int need = libssl.SSL_get_error(tls, result);
    libssl.ERR_clear_error();
    bool must_wait = need == SSL_ERROR_WANT_READ || need == SSL_ERROR_WANT_WRITE;
    errno = must_wait                                               ? EAGAIN
            : need == SSL_ERROR_SYSCALL && cause && cause != EAGAIN ? cause
                                                                    : EPROTO;
    return need == SSL_ERROR_ZERO_RETURN ? 0 : -1;
}

ssize_t tls_receive(SSL *tls, char room[TLS_RECORD_MAX])
{
    return as_for_socket(tls, libssl.SSL_read(tls, room, TLS_RECORD_MAX));
}

ssize_t tls_send(SSL *tls, const char *bytes, size_t length)
{
    ssize_t sent =
        as_for_socket(tls, libssl.SSL_write(tls, bytes, (int)SMALLER(length, (size_t)INT_MAX)));
    if (!sent)
        errno = EPIPE;
    return sent ?: -1;
}

void tls_send_end(SSL *tls)
{
    libssl.SSL_shutdown(tls);
    libssl.ERR_clear_error();
}

void tls_free(SSL **tls)
{
    if (*tls)
        libssl.SSL_free(*tls);
    *tls = NULL;
}
