#include "front/proposal/proposal.h"

#include "base/file.h"
#include "base/path.h"
#include "base/unicode.h"
#include "formats/json_edit.h"
#include "policy/settings/reader.h"

#include <string.h>

enum { MAX_ITEMS = 200, MAX_NOTES = 30 };

void proposal_note(struct proposal *proposal, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (proposal->notes.count < MAX_NOTES)
        strings_add_once(proposal->arena, &proposal->notes,
                         arena_vformat(proposal->arena, format, arguments));
    va_end(arguments);
}

void proposal_add(struct proposal *proposal, enum key_id key, const char *value, const char *origin)
{
    EACH (item, &proposal->items)
        if (item->key == key && text_equal(item->value, value))
            return;
    AUTO_ARENA struct arena scratch = {0};
    struct error error;
    if (proposal->items.count == MAX_ITEMS)
        proposal_note(proposal, "%s: only the first %d settings are taken", origin, MAX_ITEMS);
    else if (!layer_put(&scratch, layer_new(&scratch, RANK_PROJECT, origin), key, value, origin,
                        &error))
        proposal_note(proposal, "%s: not taken: %s", origin, error.text);
    else
        PUSH(proposal->arena, &proposal->items, (struct proposal_item){key, value, origin});
}

const char *proposal_read(const struct proposal *proposal, const char *path, size_t limit,
                          struct error *error)
{
    struct arena *arena = proposal->arena;
    const char *real = path_real(arena, path_join(arena, proposal->workspace, path));
    size_t length = 0;
    bool is_inside = real && path_within(real, proposal->workspace);
    const char *bytes = is_inside ? file_read_no_links(arena, real, limit, &length) : NULL;
    AUTO_BUFFER struct buffer text = {0};
    if (real && !is_inside)
        error_set(error, "%s lies outside the workspace; put a copy in its place", path);
    else if (!bytes)
        error_errno(error, "cannot read %s", path);
    else if (strlen(bytes) == length)
        return bytes;
    else if (unicode_is_utf16(bytes, length) && unicode_from_utf16(bytes, length, &text))
        return buffer_copy(arena, &text);
    else
        error_set(error, "%s holds a NUL byte; save it as UTF-8", path);
    return NULL;
}

/* The names that lead to the item's place in a file, the last of them NULL in a list. */
static struct strings way_to(struct arena *arena, const struct proposal_item *item,
                             const char **value)
{
    const struct key *key = &keys[item->key];
    struct strings way = text_split(arena, key->name, ".");
    *value = item->value;
    if (key->type == TYPE_ASSIGNMENT) {
        char *rest = arena_copy(arena, item->value);
        strings_add(arena, &way, strsep(&rest, "="));
        *value = rest;
    } else if (key->shape != SHAPE_SINGLE) {
        strings_add(arena, &way, NULL);
    }
    return way;
}

static bool holds_text(const struct json *list, const char *text)
{
    JSON_EACH (member, list)
        if (text_equal(json_text(member), text))
            return true;
    return false;
}

/* NULL if the file stays as it is. */
static const char *merge_item(struct proposal *proposal, const struct json_document *document,
                              const struct proposal_item *item)
{
    struct arena *arena = proposal->arena;
    const char *text;
    struct strings way = way_to(arena, item, &text);
    const struct json *parent = document->root;
    size_t at = 0;
    for (; way.items[at] && json_get(parent, way.items[at]); at++)
        parent = json_get(parent, way.items[at]);
    if (text_equal(json_text(parent), text) || (!way.items[at] && holds_text(parent, text)))
        return NULL;
    if (at == way.count || parent->type != (way.items[at] ? JSON_OBJECT : JSON_ARRAY)) {
        proposal_note(proposal, "%s: not taken: %s, since line %u of the settings decides on %s",
                      item->origin, item->value, parent->line, parent->key);
        return NULL;
    }
    struct json *value = json_new_text(arena, text);
    for (size_t i = way.count - 1; i > at; i--) {
        struct json *holder = json_new(arena, way.items[i] ? JSON_OBJECT : JSON_ARRAY);
        json_put(holder, way.items[i], value);
        value = holder;
    }
    return json_edit_append(arena, document, parent, way.items[at], value);
}

const char *proposal_merge(struct proposal *proposal, const char *path, const char *text,
                           struct error *error)
{
    size_t kept = 0;
    EACH (item, &proposal->items) {
        struct json_document document;
        if (!json_lenient_parse(proposal->arena, text, strlen(text), &document, error)) {
            error_wrap(error, "%s", path);
            return NULL;
        }
        const char *merged = merge_item(proposal, &document, item);
        if (merged) {
            text = merged;
            proposal->items.items[kept++] = *item;
        }
    }
    proposal->items.count = kept;
    return text;
}
