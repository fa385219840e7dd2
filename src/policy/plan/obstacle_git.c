/* The part of obstacle.h that is about git, and about what mounts and ids change for any file. */
#include "base/event.h"
#include "policy/plan/inside_path.h"
#include "policy/plan/mounts.h"
#include "policy/plan/obstacle.h"

#include <string.h>

bool obstacle_to_checkout(struct arena *arena, const struct plan *plan)
{
    const char *top = plan->notes->checkout_outside;
    if (!top)
        return false;
    const char *remedy = arena_format(arena, "--workspace %s", text_quote(arena, top));
    event_withheld("file", top, remedy,
                   "the workspace is only %s, so the rest of its repository and .git are outside; "
                   "%s takes in the whole",
                   path_below(plan->settings->workspace.identity, top), remedy);
    return true;
}

static void explain_no_login(struct arena *arena, const struct plan *plan, const char *url)
{
    bool is_github = text_equal(url, "https://github.com");
    if (is_github && strings_lookup(&plan->environment, "GIT_CONFIG_PARAMETERS"))
        event_withheld("variable", "GH_TOKEN", NULL,
                       "there is no token for GitHub; set GH_TOKEN, or run `gh auth login`");
    else if (is_github)
        event_withheld("variable", "GH_TOKEN", "--preset github",
                       "git's login for GitHub stays outside; --preset github lends a token");
    else
        event_withheld("variable", arena_format(arena, "git's login for %.200s", url), NULL,
                       "git's login for %.200s stays outside; qodersbx-recipes(7) shows how to "
                       "hand over a token",
                       url);
}

static void explain_no_signer(const struct plan *plan)
{
    EACH (path, &plan->notes->granted)
        if (strstr(*path, "gnupg"))
            return;
    event_withheld("file", "~/.gnupg", "--preset gpg",
                   "your signing key stays outside; --preset gpg lets git use your gpg-agent");
}

static bool has_user_namespace(const struct plan *plan)
{
    const char *backend = plan->target.backend;
    return text_equal(backend, "native") || text_equal(backend, "bwrap") ||
           (text_equal(backend, "podman") && plan->user.uid != 0);
}

static void explain_lost_acl(const struct plan *plan)
{
    if (has_user_namespace(plan))
        event_withheld(
            "file", "an ACL", "--backend docker",
            "%s has no ids for other users, so a file has lost an ACL that names one, "
            "and its group may have gained rights; mend it with setfacl on the host, and "
            "edit such files in place or with --backend docker",
            plan->target.backend);
}

/* A program may name only the side that lies in the workspace's own mount. */
static const struct mount *crossed_mount(struct arena *arena, const struct plan *plan,
                                         const struct strings *paths)
{
    const char *workspace = plan->settings->workspace.inside;
    EACH (path, paths) {
        const struct mount *mount = plan_mount_of(
            plan, inside_path_resolve(arena, plan, path_join(arena, plan->folder, *path)));
        if (mount && !text_equal(mount->path, workspace))
            return mount;
    }
    EACH (mount, &plan->mounts)
        if (mount->is_pin && path_within(mount->path, workspace))
            return mount;
    return NULL;
}

static void explain_crossing(struct arena *arena, const struct plan *plan,
                             const struct strings *paths)
{
    const struct mount *mount = crossed_mount(arena, plan, paths);
    if (!mount)
        return;
    const char *below = path_below(mount->path, plan->settings->workspace.inside);
    const char *name = below ? below : mount->path;
    bool native_works = mount->is_pin && !text_equal(plan->target.backend, "native");
    event_withheld("file", name, native_works ? "--backend native" : NULL,
                   "%s is a mount of its own (%s), so no file can be linked or renamed across its "
                   "edge; copy it, as mv does%s",
                   name, mount->reason, native_works ? ", or use --backend native" : "");
}

void obstacle_to_work(struct arena *arena, const struct plan *plan,
                      const struct complaint *complaint)
{
    const struct strings *subjects = &complaint->subjects;
    if (complaint->kind == COMPLAINT_CROSSES_MOUNTS)
        explain_crossing(arena, plan, subjects);
    else if (complaint->kind == COMPLAINT_LOST_ACL)
        explain_lost_acl(plan);
    else if (complaint->kind == COMPLAINT_NO_SIGNER)
        explain_no_signer(plan);
    else if (complaint->kind == COMPLAINT_NO_LOGIN && subjects->count)
        explain_no_login(arena, plan, subjects->items[0]);
    else if (complaint->kind == COMPLAINT_NO_REPOSITORY)
        obstacle_to_checkout(arena, plan);
}
