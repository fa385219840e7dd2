#include "policy/settings/trust.h"

#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "base/whereabouts.h"
#include "formats/json.h"
#include "policy/settings/expand.h"
#include "policy/settings/reader.h"

#include <stdlib.h>
#include <string.h>

enum { TRUST_VERSION = 1, MAX_RECORD_BYTES = 64 * 1024 };

static const char *record_path(struct arena *arena, const char *workspace)
{
    return path_join(arena, state_workspace_folder(arena, workspace), "trust.json");
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(keys[*(const enum key_id *)a].name, keys[*(const enum key_id *)b].name);
}

/* By name, so that a release that adds or moves a key leaves the digests as they are. */
static void sort_keys(enum key_id order[KEY_COUNT])
{
    EACH_KEY (id)
        order[id] = id;
    qsort(order, KEY_COUNT, sizeof *order, compare_keys);
}

static void hash_layer(struct arena *arena, struct sha256 *hash, const struct layer *layer)
{
    enum key_id order[KEY_COUNT];
    sort_keys(order);
    for (size_t i = 0; i < KEY_COUNT; i++) {
        const struct value *value = &layer->values[order[i]];
        if (!value->is_set)
            continue;
        sha256_add_field(hash, arena_format(arena, "%s %s %zu", path_name(layer->origin),
                                            keys[order[i]].name, value->items.count));
        sha256_add_field(hash, value->text);
        EACH (item, &value->items)
            sha256_add_field(hash, item->value);
    }
}

static bool start_subject(struct arena *arena, const struct project *project,
                          struct trust_subject *subject, struct error *error)
{
    *subject = (struct trust_subject){.expanded = *project};
    memset(&subject->expanded.layers, 0, sizeof subject->expanded.layers);
    return project_read_recipe(arena, &subject->expanded, &subject->recipe, error);
}

/* Values count as their variables make them, and paths as they were written. */
static bool examine_content(struct arena *arena, const struct path_expansion *expansion,
                            const struct project *project, struct trust_subject *subject,
                            struct error *error)
{
    struct sha256 hash;
    sha256_start(&hash);
    sha256_add_field(&hash, subject->recipe ? "recipe" : "no recipe");
    sha256_add_field(&hash, subject->recipe);
    EACH (layer, &project->layers) {
        struct layer *whole = reader_expand(arena, *layer, expansion, error);
        if (!whole)
            return false;
        hash_layer(arena, &hash, whole);
        PUSH(arena, &subject->expanded.layers, whole);
    }
    subject->content = sha256_finish_hex(&hash);
    return true;
}

/* A sandbox can turn a link in the workspace at any time, so such a path is replaced by the very
 * one that was checked. */
static void follow(struct arena *arena, struct sha256 *hash, const char *workspace,
                   const char **path)
{
    const char *real = path_resolve(arena, *path);
    sha256_add_field(hash, real);
    if (path_within(*path, workspace))
        *path = real;
}

static void follow_paths(struct arena *arena, struct sha256 *hash, const char *workspace,
                         struct layer *layer)
{
    enum key_id order[KEY_COUNT];
    sort_keys(order);
    for (size_t i = 0; i < KEY_COUNT; i++) {
        struct value *value = &layer->values[order[i]];
        if (keys[order[i]].type != TYPE_PATH)
            continue;
        if (value->text)
            follow(arena, hash, workspace, &value->text);
        EACH (item, &value->items)
            follow(arena, hash, workspace, &item->value);
    }
}

static bool examine_paths(struct arena *arena, const struct path_expansion *expansion,
                          struct trust_subject *subject, struct error *error)
{
    struct sha256 hash;
    sha256_start(&hash);
    EACH (layer, &subject->expanded.layers) {
        if (!expand_layer(arena, expansion, *layer, NULL, error))
            return false;
        follow_paths(arena, &hash, subject->expanded.folder, *layer);
    }
    subject->paths = sha256_finish_hex(&hash);
    return true;
}

bool trust_examine(struct arena *arena, const struct settings *settings,
                   const struct project *project, struct trust_subject *subject,
                   struct error *error)
{
    struct path_expansion expansion = {
        .base = project->folder, .home = settings->home, .refuses_secrets = true};
    return start_subject(arena, project, subject, error) &&
           examine_content(arena, &expansion, project, subject, error) &&
           examine_paths(arena, &expansion, subject, error);
}

/* One that is damaged, or of a later version, is no trust. */
static const struct json *read_record(struct arena *arena, const char *workspace)
{
    const struct json *record =
        json_parse_file(arena, record_path(arena, workspace), MAX_RECORD_BYTES);
    bool fits = json_number(json_get(record, "version"), 0) == TRUST_VERSION &&
                text_equal(json_get_text(record, "workspace"),
                           sha256_of(workspace, strlen(workspace)).text);
    return fits ? record : NULL;
}

bool trust_check(struct arena *arena, const struct settings *settings,
                 const struct project *project, struct trust_subject *subject,
                 enum trust_state *state, struct error *error)
{
    *state = TRUST_NEVER_GIVEN;
    const struct json *record =
        project->has_qoder_folder ? read_record(arena, project->folder) : NULL;
    if (!record)
        return true;
    *state = TRUST_CONTENT_CHANGED;
    struct path_expansion expansion = {.base = project->folder, .home = settings->home};
    if (!start_subject(arena, project, subject, error))
        return false;
    /* A variable that no longer expands is a change too; `trust` names it. */
    if (!examine_content(arena, &expansion, project, subject, error) ||
        !text_equal(json_get_text(record, "content"), subject->content.text))
        return true;
    if (!examine_paths(arena, &expansion, subject, error))
        return false;
    bool same = text_equal(json_get_text(record, "paths"), subject->paths.text);
    *state = same ? TRUST_HOLDS : TRUST_PATHS_CHANGED;
    return true;
}

bool trust_store(struct arena *arena, const struct trust_subject *subject, struct error *error)
{
    const char *workspace = subject->expanded.folder;
    /* A digest, since a path need not be UTF-8. */
    struct sha256_hex workspace_digest = sha256_of(workspace, strlen(workspace));
    struct json *record = json_new(arena, JSON_OBJECT);
    json_put_integer(arena, record, "version", TRUST_VERSION);
    json_put_text(arena, record, "workspace", workspace_digest.text);
    json_put_text(arena, record, "content", subject->content.text);
    json_put_text(arena, record, "paths", subject->paths.text);
    AUTO_BUFFER struct buffer text = {0};
    json_write(record, JSON_INDENTED, &text);
    const char *folder = state_workspace_folder(arena, workspace);
    if (!state_make_folder(state_folder(arena), error) || !state_make_folder(folder, error))
        return false;
    whereabouts_note(folder, workspace);
    return file_replace(record_path(arena, workspace), text.bytes, text.length, 0600, error);
}

bool trust_revoke(struct arena *arena, const char *workspace, bool *was_stored, struct error *error)
{
    const char *path = record_path(arena, workspace);
    *was_stored = unlink(path) == 0;
    return *was_stored || reader_is_missing() || error_errno(error, "cannot remove %s", path);
}
