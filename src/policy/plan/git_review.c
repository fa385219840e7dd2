#include "policy/plan/git_review.h"

#include "base/file.h"
#include "formats/gitindex.h"
#include "formats/gitrepo.h"
#include "policy/plan/git_harmless.h"
#include "policy/plan/git_hooks.h"
#include "policy/plan/git_links.h"
#include "policy/plan/gitguard.h"
#include "policy/plan/mounts.h"
#include "policy/plan/names.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_CONFIG = 1024 * 1024, MAX_MODULE_DEPTH = 16, MODE_OF_SUBMODULE = 0160000 };

static const char runs_code[] = "let git on the host run a program";

static bool is_unguarded(const struct review *review, const char *folder)
{
    return !strings_contain(&review->plan->notes->git_folders, folder) &&
           gitguard_applies(review->arena, review->plan,
                            path_join(review->arena, folder, "config"));
}

/* Whether guards are looked for there. `name` starts at the workspace. */
static bool is_searched(struct arena *arena, const char *name)
{
    return name && *name && !names_on_way(arena, name, NAME_DEPENDENCY) &&
           !names_on_way(arena, name, NAME_VCS);
}

/* Git writes a submodule's files to its core.worktree. */
static bool is_own_checkout(const struct review *review, const char *folder, const char *value)
{
    struct arena *arena = review->arena;
    const char *top = path_clean(arena, path_join(arena, folder, value));
    const char *name = workspace_relative(&review->plan->settings->workspace, top);
    struct gitrepo repo;
    return is_searched(arena, name) && !names_on_way(arena, name, NAME_PROTECTED) &&
           text_equal(path_real(arena, path_join(arena, folder, value)), top) &&
           gitrepo_open(arena, top, &repo) && text_equal(repo.git_folder, folder);
}

struct config_verdict {
    const char *harmless; /* its harmless part, written so that git reads it as we do */
    bool has_more;
    bool differs;
};

static struct config_verdict judge_config(struct review *review, const char *folder)
{
    struct arena *arena = review->arena;
    size_t length = 0;
    const char *text =
        file_read_no_links(arena, path_join(arena, folder, "config"), MAX_CONFIG, &length);
    bool is_unread = !text && errno != ENOENT;
    struct gitconfig config = gitconfig_parse(arena, text ? text : "");
    struct gitconfig kept = {0};
    struct git_harmless judge = git_harmless_start(arena, review->plan, true);
    EACH (entry, &config) {
        const char *remote = git_harmless_remote_of(arena, entry->name);
        if (remote && git_harmless_is(&judge, entry->name, entry->value))
            strings_add(arena, &judge.remotes, remote);
        if (text_equal(entry->name, "core.worktree")
                ? is_own_checkout(review, folder, entry->value)
                : git_harmless_is(&judge, entry->name, entry->value))
            PUSH(arena, &kept, *entry);
    }
    struct config_verdict verdict = {gitconfig_write(arena, &kept),
                                     is_unread || kept.count < config.count, false};
    /* Git keeps a key's letter case, and we do not. */
    verdict.differs = verdict.has_more || length != strlen(verdict.harmless) ||
                      strcasecmp(text ? text : "", verdict.harmless) != 0;
    return verdict;
}

bool git_review_is_harmless(struct review *review, const char *folder)
{
    struct arena *arena = review->arena;
    return !judge_config(review, folder).differs &&
           !git_hooks_exist(arena, path_join(arena, folder, "hooks")) &&
           !path_has_entry(arena, folder, "commondir");
}

static void set_aside(struct review *review, const char *folder, const char *name)
{
    set_aside_file(review, path_join(review->arena, folder, name), runs_code);
}

/* The host's git enters a submodule unasked, for as little as `git status`. */
static void disarm(struct review *review, const char *folder)
{
    struct arena *arena = review->arena;
    git_links_review(review, folder);
    set_aside(review, folder, "commondir");
    set_aside(review, folder, "config.worktree");
    AUTO_CLOSE int at = file_open_no_links(AT_FDCWD, folder, O_PATH);
    if (git_hooks_exist(arena, path_join(arena, folder, "hooks"))) {
        set_aside(review, folder, "hooks");
        (void)!mkdirat(at, "hooks", 0755);
    }
    struct config_verdict verdict = judge_config(review, folder);
    if (!verdict.differs)
        return;
    if (verdict.has_more || unlinkat(at, "config", 0) < 0)
        set_aside(review, folder, "config");
    AUTO_CLOSE int fd = openat(at, "config", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0 || !file_write_all(fd, verdict.harmless, strlen(verdict.harmless)))
        REVIEW_ADD(review, "cannot write the harmless part of %s/config anew: %s",
                   review_name(review, folder), strerror(errno));
}

/* `git submodule update` uses the folder that it finds here. A name may hold slashes. */
static void review_modules(struct review *review, const char *folder, bool is_repository,
                           unsigned depth)
{
    struct arena *arena = review->arena;
    struct strings children = dirents_paths(arena, folder, DT_DIR);
    EACH (child, &children) {
        const char *name = path_name(*child);
        if (is_repository && (text_equal(name, "objects") || text_equal(name, "refs") ||
                              text_equal(name, "logs") || text_equal(name, "lfs")))
            continue;
        bool has_head = path_has_entry(arena, *child, "HEAD");
        if (depth == MAX_MODULE_DEPTH)
            set_aside(review, folder, name);
        else if ((has_head || path_has_entry(arena, *child, "config")) &&
                 is_unguarded(review, *child))
            disarm(review, *child);
        if (depth < MAX_MODULE_DEPTH)
            review_modules(review, *child, has_head, depth + 1);
    }
}

/* One whose settings no command could write, and whose index is reviewed for this checkout. */
static bool is_guarded_checkout(struct review *review, const struct gitrepo *repo)
{
    struct arena *arena = review->arena;
    if (!strings_contain(&review->plan->notes->git_folders, repo->common))
        return false;
    if (text_equal(repo->git_folder, repo->common))
        return text_equal(gitrepo_main_top(arena, repo->common), repo->top);
    return text_equal(path_parent(arena, repo->git_folder),
                      path_join(arena, repo->common, "worktrees")) &&
           gitrepo_points_back(arena, repo);
}

static void review_submodule(struct review *review, const char *top)
{
    struct arena *arena = review->arena;
    const struct plan *plan = review->plan;
    const char *real = path_clean(arena, top);
    struct gitrepo repo;
    bool is_open = gitrepo_open(arena, real, &repo);
    if (!gitguard_applies(arena, plan, path_join(arena, real, ".git")) ||
        (is_open && is_guarded_checkout(review, &repo)))
        return;
    if (!is_searched(arena, workspace_relative(&plan->settings->workspace, real))) {
        REVIEW_ADD(review,
                   "git's index has a submodule at %.200s, where nothing is guarded, and `git "
                   "status` on the host would obey its settings; if that is not yours, remove it "
                   "with `git rm --cached`",
                   review_name(review, real));
        set_aside(review, real, ".git");
    } else if (is_open && text_equal(repo.common, repo.git_folder) &&
               is_unguarded(review, repo.common)) {
        disarm(review, repo.common);
    } else {
        set_aside(review, real, ".git");
    }
}

struct index_review {
    struct review *review;
    const char *top; /* NULL if unknown */
    struct strings submodules;
    struct strings stale;
    bool is_forged;
};

/* Git checks a name as it enters the index, and not again before it writes the file. */
static bool leaves_checkout(const char *name)
{
    size_t length = 0;
    for (const char *step = name; *step; step += length + (step[length] == '/')) {
        length = (size_t)(strchrnul(step, '/') - step);
        if ((length == 2 && strncmp(step, "..", 2) == 0) ||
            (length == 4 && strncasecmp(step, ".git", 4) == 0))
            return true;
    }
    return *name == '/';
}

static void look_at_entry(void *context, const struct gitindex_entry *entry)
{
    struct index_review *index = context;
    struct arena *arena = index->review->arena;
    const struct plan *plan = index->review->plan;
    index->is_forged |= leaves_checkout(entry->name);
    if (!index->top)
        return;
    if ((entry->mode & S_IFMT) == MODE_OF_SUBMODULE) {
        strings_add(arena, &index->submodules,
                    arena_format(arena, "%s/%s", index->top, entry->name));
        return;
    }
    /* Git notes a file's inode and times once it has written it. */
    if (entry->inode || entry->modified_seconds || entry->stage || entry->may_be_missing ||
        !entry->has_content || index->stale.count > REVIEW_MAX_NAMED)
        return;
    const char *path = path_join(arena, index->top, entry->name);
    const struct mount *mount =
        plan_mount_of(plan, workspace_to_inside(arena, &plan->settings->workspace, path));
    if (mount && mount->access != ACCESS_READ_WRITE)
        strings_add(arena, &index->stale, text_quote(arena, review_name(index->review, path)));
}

static void review_index(struct review *review, const struct gitrepo *repo, bool has_changed)
{
    struct arena *arena = review->arena;
    struct index_review index = {.review = review, .top = repo->top};
    if (!gitindex_walk(repo->git_folder, gitrepo_hash_size(arena, repo),
                       &(struct gitindex_visitor){look_at_entry, &index, NULL}) &&
        has_changed)
        REVIEW_ADD(review,
                   "git's index in %s cannot be read, so its submodules were not checked; remove "
                   "it and run `git reset`, before you use git there",
                   review_name(review, repo->git_folder));
    if (index.is_forged) {
        set_aside_file(review, path_join(arena, repo->git_folder, "index"),
                       "make git write outside the checkout (`git reset` makes a new one)");
        return;
    }
    EACH (top, &index.submodules)
        if (path_has_entry(arena, *top, ".git") || has_changed)
            review_submodule(review, *top);
    if (index.stale.count && has_changed)
        REVIEW_ADD(review,
                   "git could not update %s, since a sandbox may not write there; look with `git "
                   "diff -R` on the host, and finish with: git restore -- %s",
                   explain_some(arena, index.stale, 1), strings_join(arena, &index.stale, " "));
}

/* `git rebase --continue` on the host would run an `exec` line, or a strategy given as a path. */
static void review_paused(struct review *review, const char *folder, const char *state,
                          const char *name, bool is_list)
{
    struct arena *arena = review->arena;
    const char *path = arena_format(arena, "%s/%s/%s", folder, state, name);
    if (!review_has_changed(review, path) && !review_has_changed(review, path_parent(arena, path)))
        return;
    const char *text = file_read_no_links(arena, path, MAX_CONFIG, NULL);
    bool runs = text ? !is_list && strchr(text, '/') : errno != ENOENT;
    struct strings lines = text_split(arena, text && is_list ? text : "", "\n");
    EACH (line, &lines) {
        const char *word = *line + strspn(*line, " \t\r");
        runs |= *word == 'x' || text_starts_with(word, "exec");
    }
    if (runs)
        set_aside_file(review, path, runs_code);
}

/* Git's old ways to name a remote, which may be a folder with hooks. */
static void review_old_remotes(struct review *review, const char *folder)
{
    if (review_has_changed(review, folder) && dirents_paths(review->arena, folder, DT_REG).count)
        set_aside_file(review, folder, runs_code);
}

static void review_checkout(struct review *review, const struct gitrepo *repo, bool any_is_new)
{
    struct arena *arena = review->arena;
    const char *folder = repo->git_folder;
    bool has_changed = review_has_changed(review, path_join(arena, folder, "index"));
    if (has_changed || any_is_new)
        review_index(review, repo, has_changed);
    review_paused(review, folder, "rebase-merge", "git-rebase-todo", true);
    review_paused(review, folder, "rebase-merge", "strategy", false);
    review_paused(review, folder, "sequencer", "opts", false);
    review_paused(review, folder, "rebase-apply", "apply-opt", false);
    const char *remedy = review->plan->notes->signing_remedy;
    if (remedy && review_has_changed(review, path_join(arena, folder, "COMMIT_EDITMSG")))
        REVIEW_ADD(review,
                   "commits made inside are not signed, since your key stays outside; %s "
                   "lets git sign them",
                   remedy);
}

struct gitrepos {
    VECTOR(struct gitrepo);
    struct map seen;
};

static void add_repo(struct review *review, struct gitrepos *repos, struct gitrepo repo)
{
    struct arena *arena = review->arena;
    const char *key = arena_format(arena, "%s//%s", repo.git_folder, repo.top ? repo.top : "");
    if (gitguard_applies(arena, review->plan, repo.git_folder) && map_add(arena, &repos->seen, key))
        PUSH(arena, repos, repo);
}

/* A command can write the index of every checkout of its repository, even of one outside. */
static void add_other_checkouts(struct review *review, struct gitrepos *repos, const char *common)
{
    struct arena *arena = review->arena;
    add_repo(review, repos, (struct gitrepo){gitrepo_main_top(arena, common), common, common});
    struct strings folders = dirents_paths(arena, path_join(arena, common, "worktrees"), DT_DIR);
    EACH (folder, &folders) {
        const char *file = gitrepo_read_pointer(arena, path_join(arena, *folder, "gitdir"), "");
        const char *top = file ? path_clean(arena, path_parent(arena, file)) : NULL;
        add_repo(review, repos, (struct gitrepo){top, *folder, common});
    }
}

void git_review(struct review *review, const struct strings *found)
{
    struct arena *arena = review->arena;
    const struct plan *plan = review->plan;
    if (plan->settings->vcs != VCS_WRITABLE)
        return;
    EACH (folder, &plan->notes->git_folders) {
        git_links_review(review, *folder);
        review_old_remotes(review, path_join(arena, *folder, "remotes"));
        review_old_remotes(review, path_join(arena, *folder, "branches"));
    }
    struct gitrepos repos = {0};
    bool any_is_new = false;
    EACH (path, found) {
        struct gitrepo repo;
        if (!text_equal(path_name(*path), ".git"))
            continue;
        /* Git passes over a broken .git, and may then take the checkout for a bare repository. */
        const char *head = path_join(arena, path_parent(arena, *path), "HEAD");
        if (strings_search(found, head))
            set_aside_file(review, head, runs_code);
        bool is_open = gitrepo_open(arena, path_parent(arena, *path), &repo);
        any_is_new |= !is_open || is_unguarded(review, repo.common) ||
                      !strings_search(&plan->notes->scan->marks.runs_code, *path);
        if (is_open)
            add_repo(review, &repos, repo);
    }
    EACH (folder, &plan->notes->git_folders)
        add_other_checkouts(review, &repos, *folder);
    EACH (repo, &repos) {
        review_checkout(review, repo, any_is_new);
        review_modules(review, path_join(arena, repo->git_folder, "modules"), false, 0);
    }
}
