#include "policy/plan/made_inside.h"

#include "base/file.h"
#include "base/state.h"
#include "formats/scrub.h"
#include "policy/plan/git_hooks.h"
#include "policy/plan/git_review.h"
#include "policy/plan/mounts.h"

#include <string.h>

enum { MAX_RECORD = 1024, MAX_CONFIG = 1024 * 1024 };

static const char *record_path(struct arena *arena, const struct plan *plan, const char *path)
{
    return arena_format(arena, "%s/made-inside/%s", plan->notes->workspace_state,
                        state_workspace_id(arena, path));
}

static const char *stamp_of(struct arena *arena, const char *folder, const char *name)
{
    struct stat status = {0};
    (void)!lstat(path_join(arena, folder, name), &status);
    return arena_format(arena, "%llu %lld.%09ld\n", (unsigned long long)status.st_ino,
                        (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

/* The part of a record that changes with what git would run there. */
static const char *settings_stamp(struct arena *arena, const char *path)
{
    return arena_format(arena, "qodersbx made inside 1\n%s%s%s", stamp_of(arena, path, "config"),
                        stamp_of(arena, path, "hooks"), stamp_of(arena, path, "commondir"));
}

static const char *record_of(struct arena *arena, const char *path)
{
    return arena_format(arena, "%s%s", settings_stamp(arena, path),
                        stamp_of(arena, path, "logs/HEAD"));
}

static bool is_nested(struct arena *arena, const struct plan *plan, const char *path)
{
    return text_equal(path_name(path), ".git") &&
           !text_equal(path_parent(arena, path), plan->settings->workspace.files);
}

bool made_inside_is(const struct draft *draft, const char *path)
{
    struct arena *arena = draft->arena;
    if (draft->settings->vcs != VCS_WRITABLE || !is_nested(arena, draft->plan, path))
        return false;
    const char *record = file_read(arena, record_path(arena, draft->plan, path), MAX_RECORD, NULL);
    if (!record || !text_equal(record, record_of(arena, path)))
        return false;
    /* The user may have made it while a command ran. */
    const char *config =
        file_read_no_links(arena, path_join(arena, path, "config"), MAX_CONFIG, NULL);
    return config && scrub_config(arena, config) == config;
}

void made_inside_review(struct review *review, const char *path, bool has_appeared)
{
    struct arena *arena = review->arena;
    if (!is_nested(arena, review->plan, path) ||
        !mounts_can_write(arena, review->plan, path_join(arena, path, "config")))
        return;
    const char *file = record_path(arena, review->plan, path);
    const char *old = has_appeared ? "" : file_read(arena, file, MAX_RECORD, NULL);
    const char *record = record_of(arena, path);
    struct error ignored; /* with no record it is guarded */
    if (!old || strings_contain(&review->plan->notes->writable, path))
        return;
    if (!has_appeared && !git_review_is_harmless(review, path) &&
        (!text_starts_with(old, settings_stamp(arena, path)) ||
         git_hooks_have_changed(review, path_join(arena, path, "hooks"))))
        REVIEW_ADD(review,
                   "the settings or hooks of %s changed during the run and can make the host run "
                   "code; look before you use git there",
                   review_name(review, path));
    if (!text_equal(old, record) && state_make_folder(path_parent(arena, file), &ignored))
        file_replace_cache(file, record, strlen(record));
}
