#include "policy/mcp/definitions.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "base/whereabouts.h"

#include <string.h>

enum { DEFINITIONS_VERSION = 1, MAX_BYTES = 64 << 20 };

static const char *folder_of(struct arena *arena, const struct settings *settings)
{
    return path_join(arena, state_workspace_folder(arena, settings->workspace.identity), "mcp");
}

const char *definitions_path(struct arena *arena, const struct settings *settings,
                             const char *identity)
{
    struct sha256 hash;
    struct error ignored; /* opening it says so */
    const char *folder = folder_of(arena, settings);
    if (state_make_folder(folder, &ignored))
        whereabouts_note(path_parent(arena, folder), settings->workspace.identity);
    sha256_start(&hash);
    sha256_add_field(&hash, identity);
    return arena_format(arena, "%s/%.32s.json", folder, sha256_finish_hex(&hash).text);
}

struct strings definitions_all_paths(struct arena *arena, const struct settings *settings)
{
    return dirents_matches(arena, folder_of(arena, settings), "*.json");
}

static struct json *part(const struct definitions *definitions, const char *name)
{
    return json_get(definitions->root, name);
}

bool definitions_open(struct arena *arena, const char *path, const char *label,
                      struct definitions *definitions, struct error *error)
{
    *definitions = (struct definitions){
        .arena = arena, .path = path, .lock = state_lock_folder(path_parent(arena, path), error)};
    if (definitions->lock < 0)
        return false;
    if (access(path, F_OK) < 0 && errno == ENOENT) {
        struct json *root = definitions->root = json_new(arena, JSON_OBJECT);
        json_put_integer(arena, root, "version", DEFINITIONS_VERSION);
        json_put_text(arena, root, "server", label);
        json_put_object(arena, root, "accepted");
        json_put_object(arena, root, "changed");
        return true;
    }
    definitions->root = json_parse_file(arena, path, MAX_BYTES);
    const struct json *accepted = part(definitions, "accepted");
    const struct json *changed = part(definitions, "changed");
    return (accepted && accepted->type == JSON_OBJECT && changed && changed->type == JSON_OBJECT &&
            json_get_text(definitions->root, "server") && part(definitions, "version") &&
            text_equal(part(definitions, "version")->text, "1")) ||
           error_set(error,
                     "%s is damaged, or of a later release; remove it to accept the server's tools "
                     "as they are now",
                     path);
}

/* The order of an object's members does not count. */
static bool is_same(const struct json *one, const struct json *other)
{
    if (!one || !other || one->type != other->type || one->truth != other->truth ||
        one->length != other->length ||
        (one->length && memcmp(one->text, other->text, one->length) != 0))
        return false;
    const struct json *next = other->first;
    JSON_EACH (member, one) {
        if (!next ||
            !is_same(member,
                     text_equal(member->key, next->key) ? next : json_get(other, member->key)))
            return false;
        next = next->next;
    }
    return !next;
}

static struct json *stored(struct definitions *definitions, const char *kind, const char *name)
{
    struct error ignored;
    const char *text = json_get_text(part(definitions, kind), name);
    struct json *tool = text ? json_parse(definitions->arena, text, strlen(text), &ignored) : NULL;
    return json_get_text(tool, "name") ? tool : NULL;
}

static void store(struct definitions *definitions, const char *kind, const struct json *tool)
{
    AUTO_BUFFER struct buffer text = {0};
    json_write(tool, JSON_ONE_LINE, &text);
    json_put_text(definitions->arena, part(definitions, kind), json_get_text(tool, "name"),
                  buffer_copy(definitions->arena, &text));
    definitions->is_changed = true;
}

static void forget_change(struct definitions *definitions, const char *name)
{
    const struct json *change = json_get(part(definitions, "changed"), name);
    if (change)
        json_remove(part(definitions, "changed"), change);
    definitions->is_changed |= change != NULL;
}

struct tool_verdict definitions_judge(struct definitions *definitions,
                                      const struct settings *settings, const struct json *tool)
{
    struct arena *arena = definitions->arena;
    const char *name = json_get_text(tool, "name");
    struct tool_verdict verdict = tool_verdict_of(arena, settings, tool);
    /* No model reads these two. */
    struct json *told = json_new(arena, JSON_OBJECT);
    JSON_EACH (member, tool)
        if (!text_equal(member->key, "_meta") && !text_equal(member->key, "icons"))
            json_put(told, member->key, json_copy(arena, member));
    if (!json_get(part(definitions, "accepted"), name)) {
        store(definitions, "accepted", told);
    } else if (is_same(told, stored(definitions, "accepted", name))) {
        forget_change(definitions, name);
    } else {
        if (!is_same(told, stored(definitions, "changed", name)))
            store(definitions, "changed", told);
        if (verdict.is_offered)
            return (struct tool_verdict){
                .kind = verdict.kind,
                .reason = "its definition has changed since it was first used",
                .remedy = "the user can read it with `qodersbx mcp tools`, and add --accept"};
    }
    return verdict;
}

struct json *definitions_list(struct definitions *definitions)
{
    struct json *tools = json_new(definitions->arena, JSON_ARRAY);
    JSON_EACH (entry, part(definitions, "accepted")) {
        struct json *tool = stored(definitions, "changed", entry->key)
                                ?: stored(definitions, "accepted", entry->key);
        if (tool)
            json_put(tools, NULL, tool);
    }
    return tools;
}

const struct json *definitions_before(struct definitions *definitions, const char *name)
{
    return stored(definitions, "changed", name) ? stored(definitions, "accepted", name) : NULL;
}

bool definitions_accept(struct definitions *definitions, const char *name)
{
    const struct json *tool = stored(definitions, "changed", name);
    if (tool)
        store(definitions, "accepted", tool);
    forget_change(definitions, name);
    return tool;
}

bool definitions_save(struct definitions *definitions, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!definitions->is_changed)
        return true;
    json_write(definitions->root, JSON_INDENTED, &text);
    if (text.length > MAX_BYTES)
        return error_set(error, "the server's definitions take more than 64 MiB");
    return file_replace(definitions->path, text.bytes, text.length, 0600, error);
}

void definitions_close(struct definitions *definitions)
{
    if (definitions->path)
        fd_close(&definitions->lock);
}
