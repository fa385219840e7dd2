/* The body of POST /v1/apply. Reading it looks at no disk. */
#pragma once

#include "formats/json.h"

enum { BUNDLE_MAX_BYTES = 64 << 20, BUNDLE_MAX_FILES = 50000 };

struct bundle_file {
    const char *path;
    const char *bytes; /* NULL to delete it */
    size_t length;
    const char *base_sha256; /* in lower case, or NULL */
    const char *below;       /* the workspace; for whoever resolves the path */
};

struct bundle {
    const char *folder;
    const char *session;
    struct strings commands;
    VECTOR(struct bundle_file) files;
};

/* An object with no key twice; one with no members if there is no text. NULL on an error. */
const struct json *bundle_parse(struct arena *arena, const char *text, size_t length,
                                struct error *error);
bool bundle_read(struct arena *arena, const char *text, size_t length, struct bundle *bundle,
                 struct error *error);
