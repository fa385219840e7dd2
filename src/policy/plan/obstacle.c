#include "policy/plan/obstacle.h"

#include "base/event.h"
#include "policy/plan/git_hooks.h"
#include "policy/plan/inside_path.h"
#include "policy/plan/mounts.h"
#include "policy/plan/remedies.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { PATH_SHOWN_MAX = 1024, FIRST_LINE_MAX = 256 };

/* A command's failure on one path. */
struct failure {
    struct arena *arena;
    const struct plan *plan;
    const struct complaint *complaint;
    const char *path;          /* inside, and resolved */
    const struct mount *mount; /* that holds it, or NULL */
    bool is_program;
};

/* As the user would type it in the current folder. */
static const char *typed(const struct failure *failure, const char *inside)
{
    const struct settings *settings = failure->plan->settings;
    const char *path = path_rebase(failure->arena, inside, settings->workspace.inside,
                                   settings->workspace.identity);
    const char *below = path_below(path, settings->folder);
    if (!below || !*below)
        return path;
    return strchr("-~", *below) ? arena_format(failure->arena, "./%s", below) : below;
}

/* An option with its own value stands as it is. */
static const char *with_path(const struct failure *failure, const char *option, const char *path)
{
    if (!option || strchr(option, ' '))
        return option;
    return arena_format(failure->arena, "%s %s", option,
                        text_quote(failure->arena, typed(failure, path)));
}

static bool tell(const struct failure *failure, const char *path, const char *state,
                 const char *remedy, const char *effect)
{
    const char *target = typed(failure, path);
    if (remedy)
        event_withheld("file", target, remedy, "%s %s; %s %s", target, state, remedy, effect);
    else
        event_withheld("file", target, NULL, "%s %s; no option lifts that", target, state);
    return true;
}

static const char *because(const struct failure *failure, const char *state)
{
    return arena_format(failure->arena, "%s (%s)", state, failure->mount->reason);
}

static bool tell_hidden(const struct failure *failure)
{
    const struct mount *mount = failure->mount;
    bool is_granted_alone = text_equal(mount->remedy, "--read-path");
    const char *path = is_granted_alone ? failure->path : mount->path;
    const char *remedy = with_path(failure, mount->remedy, path);
    if (is_granted_alone && failure->complaint->writes)
        remedy =
            with_path(failure, "--allow-path",
                      text_equal(path, mount->path) ? path : path_parent(failure->arena, path));
    return tell(failure, path, because(failure, "is hidden"), remedy, "shows it");
}

/* By the patterns, since the list of what they matched would tell what exists. */
static const struct setting *denial_of(const struct settings *settings, const char *path)
{
    EACH (rule, &settings->deny_paths)
        if (fnmatch(rule->value, path,
                    FNM_LEADING_DIR | (strstr(rule->value, "**") ? 0 : FNM_PATHNAME)) == 0)
            return rule;
    return NULL;
}

static bool is_in_program_folder(struct arena *arena, const char *path)
{
    const char *folder = path_name(path_parent(arena, path));
    return text_equal(folder, "bin") || text_equal(folder, "sbin");
}

static bool is_of_image(const struct failure *failure)
{
    const char *top =
        arena_copy_bytes(failure->arena, failure->path, 1 + strcspn(failure->path + 1, "/"));
    return failure->plan->target.root != ROOT_HOST && system_has_folder(failure->arena, top);
}

static bool tell_not_in_image(const struct plan *plan, const char *program)
{
    if (plan->target.is_remote) {
        event_withheld("file", program, NULL, "the image lacks %s; name another with --image",
                       program);
        return true;
    }
    bool has_image = plan->target.root == ROOT_IMAGE;
    const char *remedy = has_image ? "--image host" : "--backend native";
    event_withheld("file", program, remedy, "the %s lacks %s; %s uses this machine's programs",
                   has_image ? "image" : "container", program, remedy);
    return true;
}

/* A program in TOP/bin mostly needs TOP/lib too, and a package more than its manifest. */
static const char *what_to_read(const struct failure *failure, const char *path)
{
    static const char manifests[] = " Cargo.toml go.mod package.json pom.xml pyproject.toml ";
    struct arena *arena = failure->arena;
    const struct settings *settings = failure->plan->settings;
    const char *top = path_parent(arena, path);
    if (failure->is_program && is_in_program_folder(arena, path))
        top = path_parent(arena, top);
    else if (!strstr(manifests, arena_format(arena, " %s ", path_name(path))))
        return path;
    const struct mount *holder = plan_mount_of(failure->plan, top);
    bool is_too_wide =
        path_within(failure->plan->notes->state, top) || path_within(settings->home, top) ||
        workspace_lies_in(&settings->workspace, top) || (holder && text_equal(holder->path, top));
    return is_too_wide ? path : top;
}

/* A path that is granted to be read, and yet missing, can only have been one to create. */
static bool is_asked_for(const struct settings *settings, const char *path)
{
    EACH (granted, &settings->read_paths)
        if (text_equal(granted->origin, "--read-path") && text_equal(granted->value, path))
            return true;
    return false;
}

/* `path` is the host's. What is to be written may not exist yet, so its folder is granted. */
static bool tell_outside(const struct failure *failure, const char *path)
{
    static const char state[] = "is outside the sandbox";
    struct arena *arena = failure->arena;
    const struct plan *plan = failure->plan;
    const struct setting *denial = denial_of(plan->settings, path);
    if (denial)
        return tell(failure, path, arena_format(arena, "is denied by %s", denial->origin), NULL,
                    "");
    if (path_within(path, plan->notes->state) || path_within(path, plan->notes->sockets))
        return tell(failure, path, "is the state of qodersbx", NULL, "");
    if (plan->notes->checkout_outside && path_within(path, plan->notes->checkout_outside))
        return obstacle_to_checkout(arena, plan);
    if (failure->complaint->writes || is_asked_for(plan->settings, path)) {
        const char *folder = path_parent(arena, path);
        return tell(failure, path, state,
                    with_path(failure, "--allow-path", folder[1] ? folder : path),
                    failure->complaint->changes_folder
                        ? "lets it be written"
                        : "lets it be written; if it exists, you can name it alone");
    }
    struct remedy known = remedies_for_path(arena, plan->settings, path);
    if (known.options)
        return tell(failure, known.target, state, known.options, "brings it in");
    return tell(failure, path, state,
                with_path(failure, "--read-path", what_to_read(failure, path)), "shows it");
}

static bool tell_reserved(const struct failure *failure)
{
    const char *number = text_after(failure->path, "/dev/fd/");
    if (!number)
        number = text_after(failure->path, "/proc/self/fd/");
    if (number && *number && !number[strspn(number, "0123456789")])
        return tell(failure, failure->path, "is a descriptor that was not passed",
                    arena_format(failure->arena, "--pass-fd %s", number), "passes it");
    /* These only look like devices. */
    if (text_equal(failure->path, "/dev/log") || path_within(failure->path, "/dev/tcp"))
        return false;
    const char *remedy = devices_remedy(failure->arena, failure->path);
    return remedy && tell(failure, failure->path, "is outside the sandbox", remedy, "brings it in");
}

static bool explain_unmounted(const struct failure *failure)
{
    enum complaint_kind kind = failure->complaint->kind;
    const struct mount *scratch = failure->mount;
    const char *folder = path_parent(failure->arena, failure->path);
    if (mounts_is_reserved(failure->path))
        return kind == COMPLAINT_MISSING && tell_reserved(failure);
    if (kind != COMPLAINT_MISSING && (kind != COMPLAINT_READ_ONLY || scratch))
        return false;
    /* Such a write can only have missed a file of the command's own. */
    if (scratch && failure->complaint->writes && text_equal(folder, scratch->path))
        return false;
    if (is_of_image(failure) && failure->complaint->writes) {
        event_withheld("file", failure->path, NULL,
                       "%s is a part of the container, which is read-only; put it in the image, or "
                       "under $HOME",
                       failure->path);
        return true;
    }
    if (is_of_image(failure) && is_in_program_folder(failure->arena, failure->path))
        return tell_not_in_image(failure->plan, failure->path);
    return tell_outside(failure, failure->path);
}

/* $HOME/x was most likely meant to be the user's ~/x. */
static bool explain_home(const struct failure *failure)
{
    const struct settings *settings = failure->plan->settings;
    const char *path = path_rebase(failure->arena, failure->path, PLAN_HOME, settings->home);
    if (failure->complaint->writes)
        return false;
    if (!path_within(path, settings->workspace.identity))
        return !text_equal(path, settings->home) && tell_outside(failure, path);
    event_withheld("file", path, NULL, "$HOME is a private folder in the sandbox; name %s in full",
                   path);
    return true;
}

static bool exists(const struct failure *failure, const char *path)
{
    AUTO_CLOSE int fd = inside_path_open(failure->arena, failure->plan, path, O_PATH);
    return fd >= 0;
}

/* In a folder that is shown to be read. */
static bool explain_shown(const struct failure *failure)
{
    const struct mount *mount = failure->mount;
    const char *path = failure->path;
    if (failure->complaint->changes_folder || !exists(failure, path))
        do
            path = path_parent(failure->arena, path);
        while (!text_equal(path, mount->path) && path_within(path, mount->path) &&
               !exists(failure, path));
    if (!path_within(path, mount->path))
        path = mount->path;
    const char *real = path_rebase(failure->arena, path, mount->path, mount->source);
    if (access(real, W_OK) < 0)
        return false; /* it would fail without a sandbox too */
    bool is_grant = strings_contain(&failure->plan->notes->granted, real);
    return tell(failure, failure->path, because(failure, "is read-only"),
                with_path(failure, "--allow-path", real),
                is_grant ? "in place of that grant lets it be written" : "lets it be written");
}

static bool explain_read_only(const struct failure *failure)
{
    const struct mount *mount = failure->mount;
    const char *hooks = path_join(failure->arena, mount->path, "hooks");
    if (!mount->is_guard && text_equal(mount->remedy, "--allow-path"))
        return explain_shown(failure);
    /* That option would leave these as they are. */
    if (text_equal(mount->remedy, "--vcs writable") && path_within(failure->path, hooks) &&
        !git_hooks_need_copy(failure->arena, mount->source))
        return tell(failure, hooks, "is read-only (the host runs what it holds)",
                    with_path(failure, "--allow-path", hooks), "lets it be written");
    return tell(failure, mount->path, because(failure, "is read-only"),
                with_path(failure, mount->remedy, mount->path), "lets it be written");
}

/* A mount point can be neither removed nor replaced. */
static bool explain_busy(const struct failure *failure)
{
    const struct mount *mount = plan_mount_of(failure->plan, failure->path);
    if (!text_equal(mount->path, failure->path))
        return false;
    if (mount->is_pin)
        return tell(failure, mount->path, mount->reason, NULL, "");
    return tell(
        failure, mount->path, "is a mount, and cannot be moved, removed or replaced",
        mount->is_guard || mount->is_folder
            ? NULL
            : with_path(failure, "--allow-path", path_parent(failure->arena, mount->source)),
        "lifts that");
}

/* The guards of a repository stand together, so one line names what lifts them all. */
static bool explain_repository(const struct failure *failure)
{
    const struct plan *plan = failure->plan;
    const struct complaint *complaint = failure->complaint;
    const char *slashed = arena_format(failure->arena, "%s/", failure->path);
    const char *name = strstr(slashed, "/.git/");
    if (!name || !failure->mount->is_guard || !complaint->writes)
        return false;
    const char *folder = arena_copy_bytes(failure->arena, slashed, (size_t)(name - slashed) + 5);
    const char *below = path_below(folder, plan->settings->workspace.inside);
    if (complaint->removes && below && strchr(below, '/'))
        return tell(failure, folder, "is a repository, and is guarded",
                    with_path(failure, "--allow-path", folder), "lets it be removed");
    if (failure->mount->link)
        return tell(failure, failure->path, "can be changed only by `git config`",
                    with_path(failure, "--allow-path", failure->path), "lets anything write it");
    if (plan->settings->vcs != VCS_WRITABLE || plan->target.mounts_from_outside ||
        !text_equal(path_name(failure->path), "config"))
        return false;
    return tell(failure, failure->path,
                arena_format(failure->arena, "is read-only on %s, so git has not saved its setting",
                             plan->target.backend),
                "--backend native", "lets it, or run that git command on the host");
}

static bool explain(struct failure failure, const char *path, bool follows_script);

/* A script that is there, and yet not found, lacks its interpreter. */
static bool explain_script(struct failure failure)
{
    char start[FIRST_LINE_MAX] = {0};
    AUTO_CLOSE int fd = inside_path_open(failure.arena, failure.plan, failure.path, O_PATH);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR))
        return false;
    AUTO_CLOSE int script = inside_path_open(failure.arena, failure.plan, failure.path,
                                             O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (script < 0 || read(script, start, sizeof start - 1) < 0 || !text_starts_with(start, "#!"))
        return false;
    struct strings words = text_split(failure.arena, start + 2, " \t\n");
    failure.is_program = true;
    return words.count && *words.items[0] == '/' && explain(failure, words.items[0], false);
}

static bool explain(struct failure failure, const char *path, bool follows_script)
{
    enum complaint_kind kind = failure.complaint->kind;
    failure.path = inside_path_resolve(failure.arena, failure.plan, path);
    const struct mount *mount = failure.mount =
        inside_path_holder(failure.arena, failure.plan, failure.path);
    if (strlen(failure.path) > PATH_SHOWN_MAX || !failure.path[1])
        return false;
    if (!mount || mount->kind == MOUNT_SCRATCH)
        return explain_unmounted(&failure);
    if (mount->access == ACCESS_HIDDEN)
        return tell_hidden(&failure);
    /* Node's recursive mkdir reports every failure so. */
    if (kind == COMPLAINT_MISSING && failure.complaint->writes &&
        mount->access == ACCESS_READ_ONLY && mount->is_guard)
        return explain_read_only(&failure);
    if (kind == COMPLAINT_MISSING)
        return (follows_script && explain_script(failure)) ||
               (text_equal(mount->path, PLAN_HOME) && explain_home(&failure));
    if (explain_repository(&failure))
        return true;
    /* A copy of ours belongs to nobody inside, so a write to it may be refused either way. */
    if (kind == COMPLAINT_FORBIDDEN && !(mount->content && failure.complaint->writes))
        return false;
    if (mount->access == ACCESS_READ_ONLY)
        return explain_read_only(&failure);
    return kind == COMPLAINT_BUSY && explain_busy(&failure);
}

bool obstacle_at_path(struct arena *arena, const struct plan *plan, const char *path,
                      const struct complaint *complaint)
{
    struct failure failure = {arena, plan, complaint,
                              .is_program = is_in_program_folder(arena, path)};
    return explain(failure, path, true);
}

bool obstacle_by_name(struct arena *arena, const struct plan *plan, const char *path,
                      const struct complaint *complaint)
{
    const char *steps = arena_format(arena, "/%s/", path);
    EACH (mount, &plan->mounts) {
        if (!mount->is_guard || mount->access == ACCESS_READ_WRITE ||
            !path_within(mount->path, plan->settings->workspace.inside))
            continue;
        const char *name = strstr(steps, arena_format(arena, "/%s/", path_name(mount->path)));
        if (name)
            return obstacle_at_path(
                arena, plan, arena_format(arena, "%s%s", path_parent(arena, mount->path), name),
                complaint);
    }
    return false;
}

/* The user's PATH is not the command's choice, so its folders may be looked at. */
static bool is_on_users_path(struct arena *arena, const char *folder)
{
    const char *search = getenv("PATH");
    struct strings folders = text_split(arena, search ? search : "", ":");
    return strings_contain(&folders, folder) && path_real(arena, folder);
}

void obstacle_to_program(struct arena *arena, const struct plan *plan, const char *name)
{
    static const struct complaint missing = {.kind = COMPLAINT_MISSING};
    struct failure failure = {arena, plan, &missing, .is_program = true};
    const char *search = strings_lookup(&plan->environment, "PATH");
    struct strings folders = text_split(arena, search ? search : "", ":");
    const char *unseen = NULL;
    EACH (folder, &folders) {
        if (**folder != '/')
            continue;
        const char *real = inside_path_resolve(arena, plan, *folder);
        const char *path = path_join(arena, real, name);
        const struct mount *holder = plan_mount_of(plan, real);
        AUTO_CLOSE int entry = inside_path_open(arena, plan, path, O_PATH | O_NOFOLLOW);
        if (entry >= 0 && explain(failure, path, true))
            return;
        if (!unseen && (!holder || holder->kind != MOUNT_BIND) && is_on_users_path(arena, *folder))
            unseen = path;
    }
    if (plan->target.root != ROOT_HOST)
        tell_not_in_image(plan, name);
    else if (unseen)
        explain(failure, unseen, false);
}

void obstacle_to_variable(struct arena *arena, const struct plan *plan, const char *name)
{
    EACH (variable, &plan->notes->withheld) {
        if (!variable->is_secret || !text_equal(variable->name, name))
            continue;
        const char *remedy = arena_format(arena, "-e %s", name);
        event_withheld("variable", name, remedy, "the variable %s was removed (%s); %s passes it",
                       name, variable->reason, remedy);
    }
}
