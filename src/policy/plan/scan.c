#include "policy/plan/scan.h"

#include "base/checksum.h"
#include "base/embedded.h"
#include "base/path.h"
#include "base/stalled.h"
#include "policy/plan/names.h"
#include "policy/plan/place.h"
#include "policy/settings/workspace.h"

#include <string.h>

static unsigned look(UNUSED const void *context, UNUSED int fd, const char *folder,
                     const struct dirent64 *entry)
{
    switch (names_find(folder, entry->d_name).kind) {
    case NAME_VCS:
        return WALK_REPORT;
    case NAME_PROTECTED:
        return WALK_REPORT | WALK_ENTER;
    case NAME_SECRET:
    case NAME_TEMPLATE:
        return entry->d_type == DT_DIR ? WALK_ENTER : WALK_REPORT;
    case NAME_DEPENDENCY:
        return 0;
    default:
        return entry->d_type != DT_DIR && text_equal(entry->d_name, "HEAD") ? WALK_REPORT
                                                                            : WALK_ENTER;
    }
}

struct walk_rules scan_rules(const struct workspace *workspace)
{
    return (struct walk_rules){workspace->files, path_name(workspace->identity), look, NULL};
}

/* Git obeys the configuration of a bare repository for whoever enters its folder. */
static char *mark_of_bare(struct arena *arena, const char *head)
{
    const char *folder = path_parent(arena, head);
    struct stat status = {0};
    if (!path_has_entry(arena, folder, "commondir") &&
        !(path_has_entry(arena, folder, "objects") && path_has_entry(arena, folder, "refs")))
        return NULL;
    (void)!lstat(path_join(arena, folder, "config"), &status);
    return arena_format(arena, "%lld.%09ld", (long long)status.st_ctim.tv_sec,
                        status.st_ctim.tv_nsec);
}

/* What the path leads to; NULL if it runs no code, or is gone. */
static char *mark_of(struct arena *arena, const char *path, enum name_kind kind)
{
    struct stat status;
    if (text_equal(path_name(path), "HEAD"))
        return mark_of_bare(arena, path);
    if ((kind != NAME_VCS && kind != NAME_PROTECTED) || lstat(path, &status) < 0)
        return NULL;
    /* No mount holds a link, and a new one may get the inode of the old. */
    struct place place;
    const char *target = "";
    if (S_ISLNK(status.st_mode)) {
        bool leads_somewhere = place_find_on_host(arena, path, &place);
        target = leads_somewhere ? place.real : "nowhere";
        status.st_ino = leads_somewhere ? place.status.st_ino : 0;
    }
    return arena_format(arena, "%llu %s", (unsigned long long)status.st_ino, target);
}

struct scan_marks scan_mark(struct arena *arena, const struct walk_result *walked)
{
    struct scan_marks marks = {0};
    clock_gettime(CLOCK_REALTIME_COARSE, &marks.taken);
    EACH (path, &walked->found) {
        enum name_kind kind = names_find_path(arena, *path).kind;
        if (kind == NAME_SECRET || kind == NAME_TEMPLATE)
            strings_add(arena, kind == NAME_SECRET ? &marks.secrets : &marks.templates,
                        arena_copy(arena, *path));
        char *mark = mark_of(arena, *path, kind);
        if (!mark)
            continue;
        const char *kept = arena_copy(arena, *path);
        strings_add(arena, &marks.runs_code, kept);
        map_put(arena, &marks.by_path, kept, mark);
    }
    EACH (path, &walked->closed)
        strings_add(arena, &marks.closed, arena_copy(arena, *path));
    strings_sort(&marks.runs_code);
    strings_sort(&marks.secrets);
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
    struct walk_rules rules = scan_rules(draft->workspace);
    struct scan *scan = arena_alloc(arena, sizeof *scan);
    const struct plan_findings *known = draft->findings;
    stalled_under(arena, rules.root); /* so that the plan names them, whoever walks */
    scan->walked = known
                       ? (struct walk_result){.found = known->named, .closed = known->closed}
                       : walk_tree_cached(draft, &rules,
                                          path_join(arena, draft->notes->workspace_state, "survey"),
                                          rules_key());
    scan->marks = scan_mark(arena, &scan->walked);
    return scan;
}
