#include "workspace/task/task_git.h"

#include "base/file.h"
#include "base/path.h"
#include "formats/gitrepo.h"

#include <fcntl.h>
#include <string.h>

struct repository_copy {
    struct arena *arena;
    const struct plan *plan;
    struct task *task;
    const char *to;
    bool is_git;
    bool is_shared; /* a linked worktree takes only some of the main one's files */
    struct error *error;
};

struct map task_git_find_hidden(struct arena *arena, const struct plan *plan, const char *folder)
{
    struct map hidden = {0};
    EACH (mount, &plan->mounts) {
        const char *path = path_below(mount->path, folder);
        if (path && (mount->access == ACCESS_HIDDEN || mount->content))
            map_put(arena, &hidden, path, (void *)mount);
    }
    return hidden;
}

static enum omission look(void *context, int parent, const struct item *item)
{
    static const char shared[] = " config description hooks info logs objects packed-refs refs "
                                 "reftable rr-cache shallow ";
    const struct repository_copy *copy = context;
    const char *name = path_name(item->path);
    if (!copy->is_git)
        return OMIT_NOTHING;
    if (text_ends_with(name, ".lock") || text_equal(item->path, "commondir") ||
        text_equal(item->path, "gitdir") || text_equal(name, "COMMIT_EDITMSG") ||
        (copy->is_shared && name == item->path &&
         !strstr(shared, arena_format(copy->arena, " %s ", name))) ||
        (copy->is_shared && text_equal(item->path, "logs/HEAD")))
        return OMIT_GENERATED;
    bool is_bulky =
        text_equal(name, "objects") || text_equal(name, "lfs") || text_equal(name, "worktrees");
    if (!is_bulky || faccessat(parent, "config", F_OK, AT_SYMLINK_NOFOLLOW) < 0)
        return OMIT_NOTHING;
    return text_equal(name, "objects") ? OMIT_VCS : OMIT_GENERATED;
}

static bool add_text(const struct repository_copy *copy, const char *name, const char *text)
{
    const char *path = path_join(copy->arena, copy->to, name);
    if (!file_make_folders(path_parent(copy->arena, path), 0777, copy->error))
        return false;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    return (fd >= 0 && file_write_all(fd, text, strlen(text))) ||
           error_errno(copy->error, "cannot write %s", path);
}

static bool borrow_objects(const struct repository_copy *copy, const char *from, const char *path)
{
    struct arena *arena = copy->arena;
    struct strings *objects = &copy->task->objects;
    strings_add(arena, objects, path_join(arena, from, path));
    return add_text(copy, path_join(arena, path, "info/alternates"),
                    arena_format(arena, PLAN_OBJECTS "/%zu\n", objects->count - 1));
}

/* What an earlier copy has put there stays. */
static bool copy_folder(struct repository_copy *copy, const char *from)
{
    AUTO_CLOSE int source = file_open_no_links(AT_FDCWD, from, O_PATH | O_DIRECTORY);
    AUTO_CLOSE int target = file_open_no_links(AT_FDCWD, copy->to, O_PATH | O_DIRECTORY);
    AUTO_FILE_COPY struct file_copy files = {.from = safe_path_start(source),
                                             .to = safe_path_start(target)};
    struct file_tree tree = {source, task_git_find_hidden(copy->arena, copy->plan, from), look,
                             copy};
    struct listing listing;
    if (!file_tree_list(copy->arena, &tree, &listing, copy->error))
        return error_wrap(copy->error, "%s", from);
    for (size_t i = 1; i < listing.count; i++) {
        struct item *item = listing.items[i];
        const struct mount *guard = map_get(&tree.hidden, item->path);
        bool is_done = guard && guard->copy_of ? add_text(copy, item->path, guard->content)
                       : item->omission == OMIT_VCS
                           ? borrow_objects(copy, from, item->path)
                           : item->omission || file_tree_copy(&files, item, 0, copy->error);
        if (!is_done && copy->error->code != EEXIST)
            return false;
    }
    return true;
}

/* A linked worktree becomes a repository of its own, with that worktree's HEAD and index. */
static bool copy_linked(struct repository_copy *copy, const struct gitrepo *repo)
{
    bool is_copied = copy_folder(copy, repo->git_folder);
    copy->is_shared = true;
    return is_copied &&
           (text_equal(repo->git_folder, repo->common) || copy_folder(copy, repo->common)) &&
           add_text(copy, "config", "\n[core]\n\tbare = false\n\tworktree = ..\n");
}

bool task_git_copy(struct arena *arena, const struct plan *plan, struct task *task,
                   const struct item *item, struct error *error)
{
    const char *from = path_join(arena, task->project, item->path);
    struct repository_copy copy = {.arena = arena,
                                   .plan = plan,
                                   .task = task,
                                   .to = path_join(arena, task->files, item->path),
                                   .is_git = text_equal(path_name(from), ".git"),
                                   .error = error};
    if (S_ISDIR(item->mode))
        return file_make_folders(copy.to, 0777, error) && copy_folder(&copy, from);
    struct gitrepo repo;
    if (!gitrepo_open(arena, path_parent(arena, from), &repo))
        return true;
    /* A submodule's data is in the project's own .git, and so in the copy of that. */
    if (path_within(repo.common, task->project)) {
        copy.to = task->files;
        return add_text(&copy, item->path, arena_format(arena, "gitdir: %s\n", repo.git_folder));
    }
    /* The plan shows it only if it points back. */
    const struct mount *shown = plan_mount_of(plan, repo.common);
    if (!shown || shown->kind != MOUNT_BIND || shown->access == ACCESS_HIDDEN ||
        !path_within(repo.git_folder, repo.common))
        return true;
    return file_make_folders(copy.to, 0777, error) && copy_linked(&copy, &repo);
}
