#include "policy/plan/intake.h"

#include "base/path.h"
#include "policy/plan/draft.h"
#include "policy/plan/names.h"
#include "policy/plan/secret_files.h"

#include <string.h>

bool plan_intake_start(struct arena *arena, const struct settings *project,
                       const struct settings *copy, struct plan_intake *intake, struct error *error)
{
    const struct plan_target target = {.backend = "native", .root = ROOT_HOST};
    return plan_build(arena, project, &target, &intake->project, error) &&
           (copy ? plan_build(arena, copy, &target, &intake->copy, error)
                 : (intake->copy = intake->project, true));
}

static struct setting find_guard(const struct plan *plan, const char *path)
{
    const struct mount *mount = plan_mount_of(plan, path);
    if (mount->access == ACCESS_READ_WRITE)
        return (struct setting){0};
    return (struct setting){mount->path, mount->reason};
}

static bool is_named_in(const struct setting_list *list, const char *path)
{
    EACH (item, list)
        if (text_equal(item->value, path))
            return true;
    return false;
}

/* A command can stage a secret in the copy's own repository, where it then counts as none. */
static const char *find_name(struct arena *arena, const struct plan_intake *intake,
                             const char *path, bool is_new_file)
{
    const struct settings *settings = intake->copy.settings;
    struct name_rule rule = names_find_path(arena, path);
    if (rule.kind == NAME_VCS)
        return "version control";
    if (rule.kind == NAME_PROTECTED && !is_named_in(&settings->allow_paths, path))
        return "it makes the host run code";
    const char *file = workspace_to_files(arena, &settings->workspace, path);
    if (rule.kind != NAME_SECRET || !is_new_file || is_named_in(&settings->unhide_paths, path))
        return NULL;
    /* One that is yet to be written is asked about again. */
    bool is_there = path_has_entry(arena, path_parent(arena, file), path_name(file));
    return !rule.detail || (is_there && secret_files_hold(arena, file, rule.detail))
               ? "a secret file"
               : NULL;
}

struct setting plan_intake_refusal(struct arena *arena, const struct plan_intake *intake,
                                   const char *path, bool is_new)
{
    const char *top = intake->project.settings->workspace.identity;
    const char *whole = path_join(arena, top, path);
    struct setting refusal = find_guard(&intake->project, whole);
    if (!refusal.value)
        refusal = find_guard(&intake->copy, whole);
    for (const char *at = whole; !refusal.value && !text_equal(at, top);
         at = path_parent(arena, at)) {
        const char *reason = find_name(arena, intake, at, is_new && at == whole);
        if (reason)
            refusal = (struct setting){at, reason};
        if (is_named_in(&intake->project.settings->allow_paths, at))
            break;
    }
    EACH (redirect, &intake->project.notes->redirects)
        if (path_within(whole, redirect->path))
            refusal = (struct setting){redirect->path, "version control runs what it names"};
    EACH (watch, &intake->project.notes->startup)
        if (path_within(whole, watch->path))
            refusal = (struct setting){watch->path, "it makes the host run code"};
    const char *below = refusal.value ? path_below(refusal.value, top) : NULL;
    refusal.value = !refusal.value ? NULL : below && *below ? below : path;
    return refusal;
}
