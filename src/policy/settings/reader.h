/* Reads a settings file into a layer, in one spelling. Its paths are left as they were written. */
#pragma once

#include "formats/json.h"
#include "policy/settings/expand.h"

enum { READER_MAX_BYTES = 1024 * 1024 };
#define READER_SANDBOX_KEY "tools.sandbox" /* the one object that has short forms */

/* Errors and warnings name the layer's origin. Of a project's layer, a value that is no path and
 * names a variable is withheld. */
bool reader_parse(struct arena *arena, const char *bytes, size_t length, struct layer *layer,
                  struct error *error);
/* The same for a document that is parsed already. */
bool reader_read(struct arena *arena, const struct json *document, struct layer *layer,
                 struct error *error);
/* These two refuse variables and unknown keys, and their errors name the line but not the file. */
/* One value, of a key that is no setting. */
bool reader_read_fixed(struct arena *arena, const struct json *json, const struct key *key,
                       const char *name, const char *origin, struct value *value,
                       struct error *error);
/* The object under a command rule's "with". */
bool reader_read_with(struct arena *arena, const struct json *with, struct layer *layer,
                      struct error *error);
/* A new layer from the same document, with nothing withheld; NULL on an error. */
struct layer *reader_expand(struct arena *arena, const struct layer *layer,
                            const struct path_expansion *expansion, struct error *error);
/* Whether errno, after a failed open, means only that there is no such file. */
bool reader_is_missing(void);
/* Says, from errno, why file_read() failed. Returns false. */
bool reader_explain(const char *path, struct error *error);
