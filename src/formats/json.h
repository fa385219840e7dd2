/* All JSON, in and out, on yajl. Values live in an arena. Readers take NULL for a missing value,
 * so that look-ups chain. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"

enum json_type { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };
enum { JSON_MAX_DEPTH = 64 };

struct json {
    enum json_type type;
    const char *key;  /* its name, in an object */
    const char *text; /* a string, or a number as it was written */
    size_t length;    /* of `text`, which may hold a NUL */
    bool truth;
    unsigned line;      /* where it was read */
    size_t offset;      /* just past its first token, in the text that was read */
    struct json *first; /* the members of an array or object, in order; repeated keys are kept */
    struct json *last;
    struct json *next;
};

#define JSON_EACH(member, parent) \
    for (struct json *member = json_first(parent); member; member = member->next)

/* Strict JSON, with no unpaired surrogate. NULL on an error, which reads "line N: ...". */
struct json *json_parse(struct arena *arena, const char *text, size_t length, struct error *error);
/* For a text from a stranger, since a value takes some forty times the space of its shortest form.
 */
struct json *json_parse_at_most(struct arena *arena, const char *text, size_t length, size_t values,
                                struct error *error);
/* NULL if the file is missing, too long or not such JSON. */
struct json *json_parse_file(struct arena *arena, const char *path, size_t limit);

struct json *json_first(const struct json *parent);
/* The last member of that name, or NULL. */
struct json *json_get(const struct json *object, const char *key);
/* A key that some object in it has twice, or NULL. */
const char *json_find_repeated_key(const struct json *value);
/* NULL unless it is a string. */
const char *json_text(const struct json *value);
#define json_get_text(object, key) json_text(json_get(object, key))
bool json_is_true(const struct json *value);
double json_number(const struct json *value, double otherwise);

struct json *json_new(struct arena *arena, enum json_type type);
/* Strings are kept by pointer. A NULL text gives null. */
struct json *json_new_text(struct arena *arena, const char *text);
struct json *json_new_integer(struct arena *arena, int64_t number);
struct json *json_new_bool(struct arena *arena, bool truth);
struct json *json_new_strings(struct arena *arena, const struct strings *list);
/* For a second parent. It shares its members with the original. */
struct json *json_copy(struct arena *arena, const struct json *value);
/* Appends `value`, which must be in no other parent, and returns it. `key` is NULL in an array;
 * in an object, a member of that name is replaced in its place. */
struct json *json_put(struct json *parent, const char *key, struct json *value);
void json_remove(struct json *parent, const struct json *member);

#define json_put_text(arena, parent, key, text) json_put(parent, key, json_new_text(arena, text))
#define json_put_integer(arena, parent, key, n) json_put(parent, key, json_new_integer(arena, n))
#define json_put_bool(arena, parent, key, truth) json_put(parent, key, json_new_bool(arena, truth))
#define json_put_object(arena, parent, key) json_put(parent, key, json_new(arena, JSON_OBJECT))
#define json_put_array(arena, parent, key) json_put(parent, key, json_new(arena, JSON_ARRAY))

enum json_style { JSON_ONE_LINE, JSON_INDENTED };

/* Appends the value and a newline. Bytes that are not UTF-8 become U+FFFD, and characters that
 * cannot be seen are escaped. */
void json_write(const struct json *value, enum json_style style, struct buffer *out);
