/* Any bytes, as a bundle: an error, or one whose names and sizes can be relied on. */
#include "fuzz.h"

#include "front/service/bundle.h"

#include <stdlib.h>
#include <string.h>

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("{\"folder\":\"/a\",\"session\":\"s\",\"commands\":[\"make\"],\"files\":[{\"path\":"
              "\"a\",\"content\":\"b\\u0000\"},{\"path\":\"c\",\"base64\":\"AP\\n8=\"}]}"),
    FUZZ_SEED("{\"folder\":\"/\",\"session\":\"a.b\",\"files\":[{\"path\":\"d\",\"delete\":true,"
              "\"baseSha256\":"
              "\"0123456789abcdef0123456789abcdef0123456789ABCDEF0123456789abcdef\"}]}"),
    {0},
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    struct bundle bundle;
    struct error error;
    if (!bundle_read(&arena, (const char *)bytes, length, &bundle, &error))
        return 0;
    if (*bundle.folder != '/' || *bundle.session == '.' || strchr(bundle.session, '/'))
        abort();
    EACH (file, &bundle.files)
        if (!*file->path || file->length > length || (file->bytes && file->bytes[file->length]) ||
            (file->base_sha256 && strlen(file->base_sha256) != 64))
            abort();
    return 0;
}
