/* JSON as people save it: comments, trailing commas, a byte-order mark, UTF-16, an empty file. */
#pragma once

#include "formats/json.h"

struct json_document {
    struct json *root; /* an empty object, at offset 0, if there is no value */
    /* What each value's `offset` counts in: the input itself, or its UTF-8 form if `is_utf16`. */
    const char *text;
    size_t length;
    /* As long as `text`, with spaces for the mark, the comments and the trailing commas. */
    const char *strict;
    bool is_utf16;
};

/* An error reads "line N: ...". */
bool json_lenient_parse(struct arena *arena, const char *bytes, size_t length,
                        struct json_document *document, struct error *error);
