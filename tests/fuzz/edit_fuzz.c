/* An edit of any file that parses leaves one that parses, with that one change in it. */
#include "formats/json_edit.h"
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("{\n  \"hooks\": {\"a\": [{}, [1], \"]\\\"\"], // one\n \"b\": [] /* } */ ,},\n}"),
    FUZZ_SEED("\xef\xbb\xbf{\"a\": 1.5, // x\r\n\"hooks\": [ // y\r\n{} ], \"z\": {}}"),
    FUZZ_SEED("{\"hooks\": [[] // a\n, // b\n {} /* c */, ]}"),
    FUZZ_SEED("// nothing"),
    {0},
};

static void expect(struct arena *arena, const char *text, const struct json *wanted)
{
    struct json_document document;
    struct error error;
    if (!json_lenient_parse(arena, text, strlen(text), &document, &error))
        abort();
    AUTO_BUFFER struct buffer ours = {0};
    AUTO_BUFFER struct buffer theirs = {0};
    json_write(document.root, JSON_ONE_LINE, &ours);
    json_write(wanted, JSON_ONE_LINE, &theirs);
    if (!text_equal(buffer_text(&ours), buffer_text(&theirs)))
        abort();
}

static bool is_container(const struct json *value)
{
    return value && (value->type == JSON_ARRAY || value->type == JSON_OBJECT);
}

/* The length chooses the edit. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    struct json_document document;
    struct error error;
    const char *text = arena_copy_bytes(&arena, bytes, length);
    if (!json_lenient_parse(&arena, text, length, &document, &error) ||
        !is_container(document.root))
        return 0;
    struct json *hooks = json_get(document.root, "hooks");
    struct json *parent = is_container(hooks) && length & 1 ? hooks : document.root;
    struct json *member = length & 2 ? parent->first : parent->last;
    const char *key = parent->type == JSON_OBJECT ? "added" : NULL;
    if (length & 4 && is_container(member) && !(member->key && strchr(text, '\\'))) {
        const char *edited = json_edit_remove(&arena, &document, member);
        json_remove(parent, member);
        expect(&arena, edited, document.root);
    } else if (!key || !json_get(parent, key)) {
        struct json *value = json_new(&arena, JSON_ARRAY);
        const char *edited = json_edit_append(&arena, &document, parent, key, value);
        json_put(parent, key, value);
        expect(&arena, edited, document.root);
    }
    return 0;
}
