#include "policy/plan/scan.h"

#include "base/checksum.h"
#include "base/embedded.h"
#include "base/path.h"
#include "base/stalled.h"
#include "policy/plan/names.h"
#include "policy/plan/place.h"
#include "policy/settings/workspace.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static unsigned look(UNUSED const void *context, UNUSED int fd, const char *folder,
                     const struct dirent64 *entry)
{
    switch (names_find(folder, entry->d_name).kind) {
    case NAME_VCS:
        return SURVEY_REPORT;
    case NAME_PROTECTED:
        return SURVEY_REPORT | SURVEY_ENTER;
    case NAME_SECRET:
        return entry->d_type == DT_DIR ? SURVEY_ENTER : SURVEY_REPORT;
    case NAME_DEPENDENCY:
        return 0;
    default:
        return SURVEY_ENTER;
    }
}

struct survey_rules scan_rules(const char *workspace)
{
    return (struct survey_rules){workspace, UINT_MAX, look, NULL};
}

/* The path's length, the path, and what it leads to; NULL if it runs no code, or is gone. */
static const char *mark_of(struct arena *arena, const char *path)
{
    enum name_kind kind = names_find_path(arena, path).kind;
    struct stat status;
    if ((kind != NAME_VCS && kind != NAME_PROTECTED) || lstat(path, &status) < 0)
        return NULL;
    /* No mount holds a link, and a new one may get the inode of the old. */
    struct place place;
    const char *target = "";
    if (S_ISLNK(status.st_mode)) {
        bool leads_somewhere = place_find(arena, path, &place);
        target = leads_somewhere ? place.real : "nowhere";
        status.st_ino = leads_somewhere ? place.status.st_ino : 0;
    }
    return arena_format(arena, "%zu%s %llu %s", strlen(path), path,
                        (unsigned long long)status.st_ino, target);
}

const char *scan_marked_path(struct arena *arena, const char *mark)
{
    char *path;
    size_t length = strtoul(mark, &path, 10);
    return arena_copy_bytes(arena, path, length);
}

struct scan_marks scan_mark(struct arena *arena, const struct survey *survey)
{
    struct scan_marks marks = {0};
    EACH (path, &survey->found) {
        const char *mark = mark_of(arena, *path);
        if (mark)
            strings_add(arena, &marks.runs_code, mark);
    }
    EACH (path, &survey->closed)
        strings_add(arena, &marks.closed, arena_copy(arena, *path));
    strings_sort(&marks.runs_code);
    strings_sort(&marks.closed);
    return marks;
}

static uint64_t rules_key(void)
{
    const struct embedded_file *table = embedded_find(NAMES_TABLE);
    const char *project = workspace_project_name();
    return checksum_add(checksum_add(0, table->bytes, table->length), project, strlen(project));
}

struct scan *scan_for_plan(struct draft *draft)
{
    struct arena *arena = draft->arena;
    struct survey_rules rules = scan_rules(draft->settings->workspace.files);
    struct scan *scan = arena_alloc(arena, sizeof *scan);
    const struct plan_findings *known = draft->findings;
    stalled_under(arena, rules.root); /* so that the plan names them, whoever walks */
    scan->survey =
        known ? (struct survey){.found = known->named, .closed = known->closed}
              : survey_take_cached(draft, &rules,
                                   path_join(arena, draft->notes->workspace_state, "survey"),
                                   rules_key());
    scan->marks = scan_mark(arena, &scan->survey);
    return scan;
}
