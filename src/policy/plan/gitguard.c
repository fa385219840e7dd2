#include "policy/plan/gitguard.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "formats/table.h"
#include "policy/plan/guard.h"
#include "policy/plan/names.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

enum { MAX_CONFIG = 4 * 1024 * 1024, MAX_NAMED = 256, MAX_LINKS = 40 };

static const struct guard runs_code = {.reason = "version control runs what it names on the host",
                                       .remedy = "--allow-path",
                                       .pins = true};

/* Keys whose value is a command that git starts of its own accord. */
static const char *const program_keys[] = {
    "core.fsmonitor",  "core.sshcommand",       "core.askpass",       "core.editor",
    "core.pager",      "sequence.editor",       "diff.external",      "diff.*.command",
    "diff.*.textconv", "filter.*.clean",        "filter.*.smudge",    "filter.*.process",
    "merge.*.driver",  "gpg.*program",          "credential.*helper", "hook.*.command",
    "pager.*",         "interactive.difffilter"};

static const char hook_names[] =
    "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg "
    "commit-msg post-commit pre-rebase post-checkout post-merge pre-push reference-transaction "
    "pre-auto-gc post-rewrite sendemail-validate post-index-change";

/* A grant of .git, .husky or the like lifts the rules for all that is in it. */
static bool is_lifted(const struct plan *plan, const char *path)
{
    EACH (granted, &plan->notes->writable) {
        if (!path_within(path, *granted))
            continue;
        enum name_kind kind = names_find("", path_name(*granted)).kind;
        if (text_equal(path, *granted) || kind == NAME_VCS ||
            (kind == NAME_PROTECTED && !text_equal(*granted, plan->settings->workspace.files)))
            return true;
    }
    return false;
}

bool gitguard_applies(struct arena *arena, const struct plan *plan, const char *path)
{
    return mounts_can_write(arena, plan, path) && !is_lifted(plan, path);
}

/* What a read-only .git holds goes wherever that is moved, so nothing on the way need be pinned. */
static bool needs_guard(const struct draft *draft, const char *path)
{
    const struct mount *mount = mounts_holder(draft, path);
    return !is_lifted(draft->plan, path) &&
           !(mount && mount->access != ACCESS_READ_WRITE &&
             names_find("", path_name(mount->path)).kind == NAME_VCS);
}

/* `folder` is the last one on the way that exists. */
static void watch(struct draft *draft, const char *folder, const char *path, const char *link)
{
    if (needs_guard(draft, path))
        guard_pin(draft, folder);
    if (gitguard_applies(draft->arena, draft->plan, path))
        PUSH(draft->arena, &draft->notes->redirects, (struct git_redirect){path, link});
}

static void watch_links(struct draft *draft, const struct place *place)
{
    EACH (link, &place->links)
        watch(draft, path_parent(draft->arena, link->path), link->path, link->target);
}

/* Returns where the path goes on if it ends at a dangling link, or NULL. */
static const char *watch_missing(struct draft *draft, const char *path)
{
    struct arena *arena = draft->arena;
    const char *folder = "/";
    for (const char *rest = path; *(rest += strspn(rest, "/"));) {
        size_t length = strcspn(rest, "/");
        const char *step =
            workspace_to_files(arena, draft->workspace,
                               path_join(arena, folder, arena_copy_bytes(arena, rest, length)));
        const char *target = path_read_link(arena, AT_FDCWD, step);
        rest += length;
        if (target) {
            watch(draft, folder, step, target);
            return arena_format(arena, "%s%s", path_join(arena, folder, target), rest);
        }
        if (errno != EINVAL) {
            /* Past a folder that is not there, there is no telling where ".." leads. */
            const char *end = strstr(rest, "/..") ? "" : rest;
            watch(draft, errno == ENOTDIR ? path_parent(arena, folder) : folder,
                  path_clean(arena, arena_format(arena, "%s%s", step, end)), NULL);
            return NULL;
        }
        folder = path_clean(arena, step);
    }
    return NULL;
}

static bool protect(struct draft *draft, const char *path, struct place *place)
{
    if (place_find(draft, path, place)) {
        watch_links(draft, place);
        if (needs_guard(draft, place->real) && !workspace_lies_in(draft->workspace, place->real))
            guard_protect(draft, place, &runs_code);
        return true;
    }
    if (errno == EACCES)
        guard_hide_closed(draft, path);
    else if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP)
        for (unsigned links = 0; path && strlen(path) < PATH_MAX && links < MAX_LINKS; links++)
            path = watch_missing(draft, path);
    return false;
}

void gitguard_protect(struct draft *draft, const char *path)
{
    struct place place;
    protect(draft, path, &place);
}

static struct gitconfig read_config(struct draft *draft, const char *path, const char *git_folder)
{
    struct place place;
    if (!protect(draft, path, &place) || mounts_is_reserved(place.real))
        return (struct gitconfig){0};
    /* Only what the user shares: a hostile name must not have us copy a file of the system. */
    bool is_shared =
        git_folder && (path_within(place.real, git_folder) || mounts_is_shared(draft, place.real));
    const char *text = is_shared ? guard_scrub(draft, &place) : NULL;
    /* The host's git obeys it, though the sandbox may not see it. */
    text = text ? text : file_read_no_links(draft->arena, place.real, MAX_CONFIG, NULL);
    return gitconfig_parse(draft->arena, text ? text : "");
}

void gitguard_config(struct draft *draft, const char *path, const char *git_folder,
                     struct gitconfig *config)
{
    struct arena *arena = draft->arena;
    struct strings files = {0};
    strings_add(arena, &files, path);
    for (size_t i = 0; i < SMALLER(files.count, (size_t)MAX_NAMED); i++) {
        struct gitconfig own = read_config(draft, files.items[i], git_folder);
        /* A condition that does not hold now may hold after a change of branch. */
        EACH (entry, &own) {
            if (!gitconfig_include_condition(arena, entry))
                PUSH(arena, config, *entry);
            else if (*entry->value && files.count <= MAX_NAMED)
                strings_add_once(
                    arena, &files,
                    gitconfig_path(arena, path_parent(arena, files.items[i]), entry->value));
        }
    }
    if (files.count > MAX_NAMED)
        DRAFT_WARN(draft,
                   "%s includes more than %d files, and the rest are not guarded; include fewer",
                   path, MAX_NAMED);
}

void gitguard_user_config(struct draft *draft, struct gitconfig *config)
{
    static const char *const files[] = {"${GIT_CONFIG_SYSTEM:-/etc/gitconfig}",
                                        "${XDG_CONFIG_HOME:-~/.config}/git/config", "~/.gitconfig",
                                        "$GIT_CONFIG_GLOBAL"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = table_path(draft->arena, draft->settings->home, files[i]);
        if (path && (path_within_any(path, &draft->changeable) || access(path, F_OK) == 0))
            gitguard_config(draft, path, NULL, config);
    }
}

void gitguard_hooks(struct draft *draft, const char *folder)
{
    struct arena *arena = draft->arena;
    struct place place;
    if (!protect(draft, folder, &place))
        return;
    /* Such a folder stays writable, so each hook is protected by its name. */
    bool holds_workspace = workspace_lies_in(draft->workspace, place.real);
    if (!holds_workspace && is_lifted(draft->plan, place.real))
        return;
    struct strings hooks = holds_workspace ? text_split(arena, hook_names, " ")
                                           : dirents_paths(arena, place.real, DT_LNK);
    for (size_t i = 0; i < hooks.count && i < MAX_NAMED; i++)
        gitguard_protect(draft, path_join(arena, place.real, hooks.items[i]));
}

static bool names_program(const struct gitconfig_entry *entry)
{
    for (size_t i = 0; i < COUNT_OF(program_keys); i++)
        if (table_matches(program_keys[i], entry->name))
            return strchr(entry->value, '/') || strchr(entry->value, '.');
    return false;
}

/* The program, if a path names it, and a script that it is given. */
static void protect_command(struct draft *draft, const char *command, const char *top)
{
    struct strings words = text_split(draft->arena, command + (*command == '!'), " \t\"'");
    for (size_t i = 0; i < words.count && i < 2; i++) {
        const char *path = gitconfig_path(draft->arena, top, words.items[i]);
        struct place place;
        bool exists = place_find(draft, path, &place);
        bool is_file = exists && S_ISREG(place.status.st_mode);
        /* A dependency runs much else of its folder, so to protect one file would gain nothing. */
        bool is_dependency = names_on_way(
            draft->arena, workspace_short_name(draft->workspace, path), NAME_DEPENDENCY);
        if ((i ? is_file : strchr(words.items[i], '/') && (is_file || !exists)) && !is_dependency)
            gitguard_protect(draft, path);
    }
}

void gitguard_programs(struct draft *draft, const struct gitconfig *config, const char *top)
{
    size_t named = 0;
    EACH (entry, config) {
        bool is_hooks = text_equal(entry->name, "core.hookspath") && *entry->value;
        if ((!is_hooks && !names_program(entry)) || named++ >= MAX_NAMED)
            continue;
        if (is_hooks)
            gitguard_hooks(draft, gitconfig_path(draft->arena, top, entry->value));
        else
            protect_command(draft, entry->value, top);
    }
    if (named > MAX_NAMED)
        DRAFT_WARN(draft,
                   "git's configuration for %s names more than %d programs, and the rest are not "
                   "guarded; name fewer",
                   top, MAX_NAMED);
}
