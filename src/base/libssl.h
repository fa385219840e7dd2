/* OpenSSL, loaded on first use: after libssl_load(), NAME() is libssl.NAME(). */
#pragma once

#include "base/error.h"

#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

/* clang-format off */
#define LIBSSL_FUNCTIONS(X) \
    X(ASN1_INTEGER_set_uint64) X(BIO_ctrl) X(BIO_free) X(BIO_new) X(BIO_new_mem_buf) X(BIO_s_mem) \
    X(CRYPTO_free) X(ERR_clear_error) X(ERR_peek_error) X(ERR_reason_error_string) \
    X(EVP_PKEY_Q_keygen) X(EVP_sha256) X(PEM_read_bio) X(PEM_write_bio) X(RAND_bytes) X(SHA1) \
    X(SSL_CTX_ctrl) X(SSL_CTX_get_cert_store) X(SSL_CTX_new) X(SSL_CTX_set_alpn_select_cb) \
    X(SSL_CTX_set_default_verify_dir) X(SSL_CTX_set_num_tickets) X(SSL_CTX_set_options) \
    X(SSL_CTX_set_ciphersuites) \
    X(SSL_CTX_set_verify) X(SSL_do_handshake) X(SSL_free) X(SSL_get0_param) X(SSL_get_error) \
    X(SSL_get_servername) X(SSL_get_verify_result) X(SSL_new) X(SSL_ctrl) X(SSL_read) \
    X(SSL_select_next_proto) X(SSL_set_accept_state) X(SSL_set_connect_state) X(SSL_set_fd) \
    X(SSL_shutdown) X(SSL_use_PrivateKey) X(SSL_use_certificate) X(SSL_write) X(TLS_method) \
    X(X509V3_EXT_conf_nid) X(X509V3_set_ctx) X(X509_EXTENSION_free) X(X509_NAME_add_entry_by_txt) \
    X(X509_STORE_add_cert) X(X509_VERIFY_PARAM_set1_host) X(X509_VERIFY_PARAM_set1_ip_asc) \
    X(X509_add_ext) X(X509_free) X(X509_get_serialNumber) X(X509_get_subject_name) \
    X(X509_getm_notAfter) X(X509_getm_notBefore) X(X509_gmtime_adj) X(X509_new) \
    X(X509_set_issuer_name) X(X509_set_pubkey) X(X509_set_version) X(X509_sign) \
    X(X509_verify_cert_error_string) X(d2i_X509) X(i2d_X509)
/* clang-format on */

extern struct libssl {
#define X(name) __typeof__(name) *name;
    LIBSSL_FUNCTIONS(X)
#undef X
} libssl;

bool libssl_load(struct error *error);
