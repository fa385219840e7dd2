#include "run/audit/session_changes.h"

#include "run/audit/audit.h"
#include "workspace/checkpoint.h"
#include "workspace/session.h"

#include <string.h>

enum { MOST_BYTES = 32 * 1024 };

void session_changes_put(struct arena *arena, struct json *record, const struct strings *paths)
{
    struct json *list = json_put_array(arena, record, "changed");
    size_t bytes = 0;
    EACH (path, paths)
        if ((bytes += strlen(*path) + 3) <= MOST_BYTES)
            json_put_text(arena, list, NULL, *path);
    json_put_integer(arena, record, "changedCount", (int64_t)paths->count);
}

struct json *session_changes_find(struct arena *arena, const struct plan *plan, const char *id)
{
    const char *workspace = plan->settings->workspace.identity;
    struct checkpoint_changes changes;
    struct error ignored;
    const char *checkpoint =
        session_checkpoint(arena, plan->settings->workspace.files, id, &ignored);
    if (!checkpoint || !checkpoint_find_changes(arena, plan, checkpoint, &changes, &ignored))
        return NULL;
    struct json *record = audit_record(arena, "changes", workspace, NULL);
    session_changes_put(arena, record, &changes.paths);
    return record;
}

void session_changes_log(const struct plan *plan, const char *id)
{
    AUTO_ARENA struct arena arena = {0};
    const struct json *record = session_changes_find(&arena, plan, id);
    if (record)
        audit_write(&arena, record);
}
