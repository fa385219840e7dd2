#include "policy/settings/saved_domains.h"

#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "base/whereabouts.h"
#include "formats/domain.h"
#include "formats/json.h"
#include "policy/settings/reader.h"

enum { SAVED_VERSION = 1 };

static const char *record_path(struct arena *arena, const char *workspace)
{
    return path_join(arena, state_workspace_folder(arena, workspace), "domains.json");
}

bool saved_domains_read(struct arena *arena, const char *workspace, struct setting_list *domains,
                        struct error *error)
{
    const char *path = record_path(arena, workspace);
    if (access(path, F_OK) < 0)
        return true;
    const struct json *record = json_parse_file(arena, path, READER_MAX_BYTES);
    bool is_valid = json_number(json_get(record, "version"), 0) == SAVED_VERSION;
    JSON_EACH (domain, json_get(record, "domains")) {
        is_valid = is_valid && json_text(domain) &&
                   domain_parse_pattern(domain->text, &(struct domain_pattern){0}, error);
        PUSH(arena, domains, (struct setting){json_text(domain), path});
    }
    return is_valid || error_set(error, "%s is damaged, or of a later version; remove it", path);
}

bool saved_domains_change(struct arena *arena, const char *workspace,
                          const struct strings *patterns, bool adds, struct strings *changed,
                          struct error *error)
{
    const char *folder = state_workspace_folder(arena, workspace);
    const char *path = record_path(arena, workspace);
    if (!adds && access(path, F_OK) < 0)
        return true;
    AUTO_CLOSE int lock =
        state_make_folder(state_folder(arena), error) ? state_lock_folder(folder, error) : -1;
    struct setting_list before = {0};
    if (lock < 0 || !saved_domains_read(arena, workspace, &before, error))
        return false;
    struct strings after = {0};
    EACH (domain, &before)
        strings_add(arena, !adds && strings_contain(patterns, domain->value) ? changed : &after,
                    domain->value);
    EACH (pattern, patterns) {
        if (adds && !strings_contain(&after, *pattern)) {
            strings_add(arena, &after, *pattern);
            strings_add(arena, changed, *pattern);
        }
    }
    struct json *record = json_new(arena, JSON_OBJECT);
    json_put_integer(arena, record, "version", SAVED_VERSION);
    json_put(record, "domains", json_new_strings(arena, &after));
    AUTO_BUFFER struct buffer text = {0};
    json_write(record, JSON_INDENTED, &text);
    whereabouts_note(folder, workspace);
    return file_replace(path, text.bytes, text.length, 0600, error);
}
