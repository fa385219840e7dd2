/* Changes to a JSON file that leave the rest of its text, comments included, as it is. Each returns
 * the new text, which must be parsed again before the next change. */
#pragma once

#include "formats/json_lenient.h"

/* `parent` is an array, with a NULL `key`, or an object that lacks the key. */
const char *json_edit_append(struct arena *arena, const struct json_document *document,
                             const struct json *parent, const char *key, const struct json *value);
/* `member` is an array or an object, and its key holds no quotation mark. */
const char *json_edit_remove(struct arena *arena, const struct json_document *document,
                             const struct json *member);
