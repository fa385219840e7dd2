#include "policy/gate/exposure.h"

#include "base/path.h"
#include "policy/settings/workspace_paths.h"

#include <string.h>
#include <sys/stat.h>

struct assessment {
    struct arena *arena;
    const struct plan *plan;
    bool enters_matches; /* a wildcard in the command has a slash after it */
    struct exposure exposure;
};

static void note_gap(struct assessment *assessment, const char *gap)
{
    if (!assessment->exposure.gap)
        assessment->exposure.gap = gap;
}

/* Whether what a command writes there lasts, and matters: the private home holds only caches. */
static bool writes_to_host(const struct mount *mount)
{
    return mount->kind == MOUNT_BIND && mount->access == ACCESS_READ_WRITE && !mount->is_private &&
           !path_within(mount->path, PLAN_OWN_FOLDER);
}

/* `path` lies in `mount`. */
static const char *host_path(struct arena *arena, const struct mount *mount, const char *path)
{
    return path_clean(arena, path_join(arena, mount->source, path_below(path, mount->path)));
}

static void assess_host_path(struct assessment *assessment, const struct mount *mount,
                             const char *path)
{
    struct stat status;
    if (workspace_relative(&assessment->plan->settings->workspace, path))
        strings_add(assessment->arena, &assessment->exposure.at_risk, path);
    else if (lstat(path, &status) == 0 || errno != ENOENT)
        note_gap(assessment, arena_format(assessment->arena,
                                          "%s is granted for writing, and no checkpoint holds it",
                                          mount->source));
}

/* All at and under `path`, a path inside, is taken to be lost. */
static void assess_tree(struct assessment *assessment, const char *path)
{
    const struct mount *holder = plan_mount_of(assessment->plan, path);
    if (holder && writes_to_host(holder))
        assess_host_path(assessment, holder, host_path(assessment->arena, holder, path));
    EACH (mount, &assessment->plan->mounts)
        if (mount != holder && writes_to_host(mount) && path_within(mount->path, path))
            assess_host_path(assessment, mount, mount->source);
}

/* The same, and also where its links lead: a target does not say whether they are followed. */
static void assess_linked_tree(struct assessment *assessment, const char *path)
{
    struct arena *arena = assessment->arena;
    const struct settings *settings = assessment->plan->settings;
    assess_tree(assessment, path);
    const struct mount *holder = plan_mount_of(assessment->plan, path);
    const char *outside =
        holder && holder->kind == MOUNT_BIND ? host_path(arena, holder, path) : path;
    const char *resolved = path_resolve(arena, outside);
    if (!text_equal(resolved, outside))
        assess_tree(assessment, workspace_to_inside(arena, &settings->workspace, resolved));
    /* The private home's links to grants are made only when the sandbox starts. */
    const char *in_home = path_below(path, PLAN_HOME);
    if (!in_home || !*in_home)
        return;
    const char *namesake =
        workspace_to_inside(arena, &settings->workspace,
                            path_resolve(arena, path_join(arena, settings->home, in_home)));
    holder = plan_mount_of(assessment->plan, namesake);
    if (holder && writes_to_host(holder))
        assess_tree(assessment, namesake);
}

/* The first wildcard, or the first piece that the checker does not know. */
static const char *find_pattern(const char *path)
{
    const char *wildcard = strpbrk(path, "*?[");
    const char *unknown = strstr(path, "...");
    return wildcard && (!unknown || wildcard < unknown) ? wildcard : unknown;
}

static void assess_target(struct assessment *assessment, const char *target)
{
    struct arena *arena = assessment->arena;
    if (*target != '/') {
        assess_tree(assessment, "/");
        return;
    }
    /* A folder's own name may hold such characters, so a pattern starts below its mount. */
    const struct mount *holder = plan_mount_of(assessment->plan, target);
    const char *glob = find_pattern(target + (holder ? strlen(holder->path) : 0));
    if (!glob) {
        assess_linked_tree(assessment, target);
        return;
    }
    const char *folder =
        path_parent(arena, arena_copy_bytes(arena, target, (size_t)(glob + 1 - target)));
    assess_linked_tree(assessment, folder);
    /* A pattern that goes on below its matches passes through the private home's links. */
    const char *in_home = path_below(folder, PLAN_HOME);
    if (in_home && (strchr(glob, '/') || assessment->enters_matches))
        assess_tree(assessment,
                    path_clean(arena, path_join(arena, assessment->plan->settings->home, in_home)));
}

static void assess_history(struct assessment *assessment)
{
    const struct settings *settings = assessment->plan->settings;
    if (settings->vcs != VCS_WRITABLE)
        return;
    /* A linked worktree's history lies outside the workspace. */
    EACH (mount, &assessment->plan->mounts)
        if (writes_to_host(mount) && !workspace_relative(&settings->workspace, mount->source) &&
            access(path_join(assessment->arena, mount->source, "HEAD"), F_OK) == 0)
            note_gap(assessment, arena_format(assessment->arena,
                                              "the history in %s is writable, and no checkpoint "
                                              "holds it",
                                              mount->source));
    strings_add(assessment->arena, &assessment->exposure.at_risk,
                path_join(assessment->arena, settings->workspace.files, ".git"));
}

/* An engine's or an agent's socket acts on the host for whoever reaches it. */
static void assess_sockets(struct assessment *assessment)
{
    struct stat status;
    EACH (mount, &assessment->plan->mounts)
        if (writes_to_host(mount) && !mount->is_folder && stat(mount->source, &status) == 0 &&
            !S_ISREG(status.st_mode))
            note_gap(assessment,
                     arena_format(assessment->arena, "%s is granted, and leads out of the sandbox",
                                  mount->source));
}

static void assess_finding(struct assessment *assessment, const struct finding *finding)
{
    bool online = network_is_open(&assessment->plan->settings->network);
    switch (finding->harm) {
    case HARM_NONE:
    case HARM_FILES:
        if (!finding->targets.count)
            assess_tree(assessment, "/");
        break;
    case HARM_HISTORY:
        /* Git acts wherever the history lies; a command on files reaches only its targets. */
        if (!text_equal(finding->rule, "destroy-history"))
            assess_history(assessment);
        break;
    case HARM_REMOTE:
        if (online)
            note_gap(assessment, "the network is open, and nothing undoes a remote change");
        assess_sockets(assessment);
        break;
    case HARM_SYSTEM:
        assess_sockets(assessment);
        break;
    case HARM_DOWNLOAD:
        if (online)
            assess_tree(assessment, "/");
        return;
    }
    EACH (target, &finding->targets)
        assess_target(assessment, *target);
}

struct strings exposure_files(struct arena *arena, const struct workspace *workspace,
                              const struct verdict *verdict, bool moves)
{
    struct strings targets = {0};
    EACH (finding, &verdict->findings) {
        if (finding->class == CLASS_DANGEROUS || finding->harm != HARM_FILES ||
            text_equal(finding->rule, "permissions") ||
            (!moves && text_equal(finding->rule, "move")))
            continue;
        EACH (target, &finding->targets)
            if (path_within(*target, workspace->inside))
                strings_add(arena, &targets,
                            path_rebase(arena, *target, workspace->inside, workspace->files));
    }
    return targets;
}

struct exposure exposure_assess(struct arena *arena, const struct plan *plan,
                                const struct verdict *verdict)
{
    struct assessment assessment = {.arena = arena, .plan = plan};
    EACH (line, &verdict->bare_lines)
        assessment.enters_matches |= strstr(*line, "*/") != NULL;
    EACH (finding, &verdict->findings)
        if (finding->class == CLASS_DANGEROUS)
            assess_finding(&assessment, finding);
    return assessment.exposure;
}
