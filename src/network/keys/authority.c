#include "network/keys/authority.h"

#include "base/file.h"
#include "base/map.h"
#include "base/sha256.h"
#include "formats/table.h"

#include <string.h>

enum { DAY = 24 * 60 * 60, DAYS_VALID = 365, BUNDLE_MAX = 16 * 1024 * 1024 };

static void release(void *block)
{
    libssl.CRYPTO_free(block, "", 0);
}

/* Only certificates are taken, since a private key may lie in the same file. */
static bool read_roots(struct arena *arena, const char *path, struct authority *authority,
                       struct map *seen)
{
    AUTO_ARENA struct arena scratch = {0};
    size_t size;
    const char *text =
        path && map_add(arena, seen, path) ? file_read(&scratch, path, BUNDLE_MAX, &size) : NULL;
    BIO *source = text ? libssl.BIO_new_mem_buf(text, (int)size) : NULL;
    char *kind;
    char *header;
    unsigned char *der;
    long length;
    while (source && libssl.PEM_read_bio(source, &kind, &header, &der, &length)) {
        if (text_equal(kind, PEM_STRING_X509) &&
            map_add(arena, seen, arena_copy(arena, sha256_of(der, (size_t)length).text)))
            PUSH(arena, &authority->roots,
                 (struct certificate){(unsigned char *)arena_copy_bytes(arena, der, (size_t)length),
                                      (size_t)length});
        release(kind);
        release(header);
        release(der);
    }
    libssl.BIO_free(source);
    return text;
}

/* The system's, and those that the user has given to any tool. */
static void gather_roots(struct arena *arena, struct authority *authority)
{
    struct table table = table_read(arena, "config/host-variables.txt");
    struct map seen = {0};
    bool has_system = false;
    EACH (path, &authority->files)
        read_roots(arena, *path, authority, &seen);
    EACH (row, &table) {
        if (text_equal(row->word[0], "certificates") && !row->word[2])
            read_roots(arena, text_from_environment(row->word[1]), authority, &seen);
        if (text_equal(row->word[0], "authorities") && !has_system)
            has_system = read_roots(arena, row->word[2], authority, &seen);
    }
}

static bool extend(X509 *certificate, X509 *issuer, int kind, const char *value)
{
    X509V3_CTX context = {0};
    libssl.X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = libssl.X509V3_EXT_conf_nid(NULL, &context, kind, value);
    bool is_added = extension && libssl.X509_add_ext(certificate, extension, -1);
    libssl.X509_EXTENSION_free(extension);
    return is_added;
}

static bool describe(X509 *certificate, X509 *issuer, EVP_PKEY *key, const char *name)
{
    uint64_t serial = 0;
    return libssl.RAND_bytes((unsigned char *)&serial, sizeof serial) == 1 &&
           libssl.X509_set_version(certificate, X509_VERSION_3) &&
           libssl.ASN1_INTEGER_set_uint64(libssl.X509_get_serialNumber(certificate), serial | 1) &&
           libssl.X509_gmtime_adj(libssl.X509_getm_notBefore(certificate), -DAY) &&
           libssl.X509_gmtime_adj(libssl.X509_getm_notAfter(certificate), (long)DAYS_VALID * DAY) &&
           libssl.X509_NAME_add_entry_by_txt(libssl.X509_get_subject_name(certificate), "CN",
                                             MBSTRING_ASC, (const unsigned char *)name, -1, -1,
                                             0) &&
           libssl.X509_set_issuer_name(certificate, libssl.X509_get_subject_name(issuer)) &&
           libssl.X509_set_pubkey(certificate, key) &&
           extend(certificate, issuer, NID_subject_key_identifier, "hash") &&
           extend(certificate, issuer, NID_authority_key_identifier, "keyid:always");
}

static bool make_issuer(struct arena *arena, struct authority *authority)
{
    X509 *issuer = authority->issuer = libssl.X509_new();
    authority->issuer_key = libssl.EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    authority->site_key = libssl.EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    unsigned char *der = NULL;
    bool is_made =
        issuer && authority->issuer_key && authority->site_key &&
        describe(issuer, issuer, authority->issuer_key, "qodersbx: this sandbox's authority") &&
        extend(issuer, issuer, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
        extend(issuer, issuer, NID_key_usage, "critical,keyCertSign,cRLSign") &&
        libssl.X509_sign(issuer, authority->issuer_key, libssl.EVP_sha256());
    int length = is_made ? libssl.i2d_X509(issuer, &der) : 0;
    if (length > 0)
        authority->own = (struct certificate){
            (unsigned char *)arena_copy_bytes(arena, der, (size_t)length), (size_t)length};
    release(der);
    return length > 0;
}

static int choose_protocol(UNUSED SSL *tls, const unsigned char **chosen, unsigned char *length,
                           const unsigned char *offered, unsigned offered_length,
                           UNUSED void *context)
{
    static const unsigned char ours[] = "\x08http/1.1\x08http/1.0";
    return libssl.SSL_select_next_proto((unsigned char **)chosen, length, ours, sizeof ours - 1,
                                        offered, offered_length) == OPENSSL_NPN_NEGOTIATED
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static SSL_CTX *make_context(void)
{
    SSL_CTX *context = libssl.SSL_CTX_new(libssl.TLS_method());
    if (!context ||
        !libssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL))
        return NULL;
    /* Many peers close without notice. HTTP's own framing tells whether a message is whole. */
    libssl.SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF |
                                            SSL_OP_NO_TICKET);
    libssl.SSL_CTX_ctrl(context, SSL_CTRL_MODE,
                        SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                            SSL_MODE_RELEASE_BUFFERS,
                        NULL);
    libssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, NULL);
    return context;
}

bool authority_make(struct arena *arena, struct authority *authority, struct error *error)
{
    if (!libssl_load(error))
        return false;
    pthread_mutex_init(&authority->lock, NULL);
    if (!make_issuer(arena, authority) || !(authority->for_clients = make_context()) ||
        !(authority->for_servers = make_context()))
        return error_set(error, "cannot make the sandbox's certificate authority: %s",
                         libssl.ERR_reason_error_string(libssl.ERR_peek_error()) ?: "no reason");
    /* This leg never leaves the machine, so it takes the fastest cipher. */
    libssl.SSL_CTX_set_ciphersuites(
        authority->for_clients,
        "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
    libssl.SSL_CTX_set_options(authority->for_clients, SSL_OP_CIPHER_SERVER_PREFERENCE);
    libssl.SSL_CTX_set_num_tickets(authority->for_clients, 0);
    libssl.SSL_CTX_set_alpn_select_cb(authority->for_clients, choose_protocol, NULL);
    libssl.SSL_CTX_set_verify(authority->for_servers, SSL_VERIFY_PEER, NULL);
    libssl.SSL_CTX_set_default_verify_dir(authority->for_servers);
    gather_roots(arena, authority);
    return true;
}

SSL *authority_meet_client(struct authority *authority, const struct domain *target)
{
    AUTO_ARENA struct arena arena = {0};
    const char *names =
        domain_is_localhost(target)
            ? "DNS:localhost,IP:127.0.0.1,IP:::1"
            : arena_format(&arena, "%s:%s", target->is_address ? "IP" : "DNS", target->name);
    X509 *issuer = authority->issuer;
    X509 *site = libssl.X509_new();
    SSL *tls = libssl.SSL_new(authority->for_clients);
    pthread_mutex_lock(&authority->lock); /* the issuer caches what is read of it */
    bool is_ready = site && tls && describe(site, issuer, authority->site_key, "qodersbx") &&
                    extend(site, issuer, NID_subject_alt_name, names) &&
                    extend(site, issuer, NID_ext_key_usage, "serverAuth") &&
                    libssl.X509_sign(site, authority->issuer_key, libssl.EVP_sha256()) &&
                    libssl.SSL_use_certificate(tls, site) == 1 &&
                    libssl.SSL_use_PrivateKey(tls, authority->site_key) == 1;
    pthread_mutex_unlock(&authority->lock);
    libssl.X509_free(site);
    if (!is_ready) {
        libssl.SSL_free(tls);
        return NULL;
    }
    libssl.SSL_set_accept_state(tls);
    return tls;
}

static void learn_roots(struct authority *authority)
{
    X509_STORE *store = libssl.SSL_CTX_get_cert_store(authority->for_servers);
    EACH (root, &authority->roots) {
        const unsigned char *der = root->der;
        X509 *parsed = libssl.d2i_X509(NULL, &der, (long)root->length);
        if (parsed)
            libssl.X509_STORE_add_cert(store, parsed);
        libssl.X509_free(parsed);
    }
    authority->knows_roots = true;
}

SSL *authority_meet_server(struct authority *authority, const struct domain *target)
{
    pthread_mutex_lock(&authority->lock);
    if (!authority->knows_roots)
        learn_roots(authority);
    pthread_mutex_unlock(&authority->lock);
    SSL *tls = libssl.SSL_new(authority->for_servers);
    X509_VERIFY_PARAM *wanted = tls ? libssl.SSL_get0_param(tls) : NULL;
    bool is_ready =
        wanted &&
        (target->is_address ? libssl.X509_VERIFY_PARAM_set1_ip_asc(wanted, target->name)
                            : libssl.X509_VERIFY_PARAM_set1_host(wanted, target->name, 0) &&
                                  libssl.SSL_ctrl(tls, SSL_CTRL_SET_TLSEXT_HOSTNAME,
                                                  TLSEXT_NAMETYPE_host_name, (void *)target->name));
    if (!is_ready) {
        libssl.SSL_free(tls);
        return NULL;
    }
    libssl.SSL_set_connect_state(tls);
    return tls;
}
