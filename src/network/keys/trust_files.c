#include "network/keys/trust_files.h"

#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "policy/plan/plan.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static void put_number(struct buffer *out, uint64_t number, int size)
{
    while (size--)
        buffer_add_char(out, (char)(number >> 8 * size));
}

static void put_text(struct buffer *out, const char *text)
{
    put_number(out, strlen(text), 2);
    buffer_add_text(out, text);
}

static void add_trusted(struct arena *arena, BIO *bundle, struct buffer *store,
                        const struct certificate *certificate)
{
    enum { TRUSTED_ENTRY = 2 };
    libssl.PEM_write_bio(bundle, PEM_STRING_X509, "", certificate->der, (long)certificate->length);
    put_number(store, TRUSTED_ENTRY, 4);
    put_text(store, arena_format(arena, "root-%zu", store->length));
    put_number(store, 0, 8); /* its date */
    put_text(store, "X.509");
    put_number(store, certificate->length, 4);
    buffer_add(store, certificate->der, certificate->length);
}

/* A JKS file ends in a digest that begins with its password, here Java's usual one. */
static void seal(struct buffer *store)
{
    AUTO_BUFFER struct buffer sealed = {0};
    for (const char *letter = "changeit"; *letter; letter++)
        put_number(&sealed, (uint64_t)*letter, 2);
    buffer_add_text(&sealed, "Mighty Aphrodite");
    buffer_add(&sealed, store->bytes, store->length);
    unsigned char digest[SHA_DIGEST_LENGTH];
    libssl.SHA1((unsigned char *)sealed.bytes, sealed.length, digest);
    buffer_add(store, digest, sizeof digest);
}

static bool write_file(const char *path, const void *bytes, size_t length, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return (fd >= 0 && file_write_all(fd, bytes, length)) ||
           error_errno(error, "cannot write %s", path);
}

bool trust_files_write(const char *folder, const struct authority *authority, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer store = {0};
    BIO *bundle = libssl.BIO_new(libssl.BIO_s_mem());
    put_number(&store, 0xfeedfeed00000002, 8); /* JKS, version 2 */
    put_number(&store, authority->roots.count + 1, 4);
    add_trusted(&arena, bundle, &store, &authority->own);
    EACH (root, &authority->roots)
        add_trusted(&arena, bundle, &store, root);
    seal(&store);
    char *text = NULL;
    long length = libssl.BIO_ctrl(bundle, BIO_CTRL_INFO, 0, &text);
    umask(022);
    bool is_written =
        state_make_folder(path_parent(&arena, folder), error) &&
        file_make_folders(folder, 0755, error) &&
        write_file(path_join(&arena, folder, PLAN_BUNDLE_NAME), text, (size_t)length, error) &&
        write_file(path_join(&arena, folder, PLAN_JAVA_STORE_NAME), store.bytes, store.length,
                   error);
    libssl.BIO_free(bundle);
    return is_written;
}
