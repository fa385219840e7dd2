#include "policy/plan/git_hooks.h"

#include "base/file.h"
#include "base/state.h"
#include "policy/plan/guard.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

enum { MAX_HOOKS = 64, MAX_HOOK = 256 * 1024, MAX_ATTRIBUTES = 1024 * 1024 };

/* All but git's samples. Sets errno, to 0 if the list is whole. */
static struct strings list_hooks(struct arena *arena, const char *folder)
{
    struct strings paths = {0};
    struct dirents listing;
    AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return paths;
    dirents_start(&listing, fd);
    for (const struct dirent64 *entry;
         paths.count <= MAX_HOOKS && (entry = dirents_next(&listing));)
        if (!text_ends_with(entry->d_name, ".sample") || !text_equal(path_name(folder), "hooks"))
            strings_add(arena, &paths, path_join(arena, folder, entry->d_name));
    strings_sort(&paths);
    errno = listing.failed || paths.count > MAX_HOOKS ? E2BIG : 0;
    return paths;
}

bool git_hooks_exist(struct arena *arena, const char *folder)
{
    return list_hooks(arena, folder).count || (errno && errno != ENOENT);
}

bool git_hooks_have_changed(const struct review *review, const char *folder)
{
    struct strings paths = list_hooks(review->arena, folder);
    EACH (path, &paths)
        if (review_has_changed(review, *path))
            return true;
    return false;
}

static bool read_hook(struct arena *arena, const char *path, struct hook_file *file)
{
    struct stat status;
    *file = (struct hook_file){.name = path_name(path)};
    if (lstat(path, &status) < 0 || status.st_uid != geteuid())
        return false;
    file->mode = status.st_mode & (S_IFMT | 0755);
    if (S_ISLNK(status.st_mode))
        file->content = path_read_link(arena, AT_FDCWD, path);
    else
        file->content = file_read_no_links(arena, path, MAX_HOOK, &file->length);
    return file->content;
}

/* Its name stands for what the host's folder holds, so a change there starts a new copy. */
static const char *plan_copy(struct draft *draft, const char *folder)
{
    struct arena *arena = draft->arena;
    struct hook_copy copy = {0};
    struct strings paths = list_hooks(arena, folder);
    if (errno && errno != ENOENT)
        return NULL;
    struct sha256 hash;
    sha256_start(&hash);
    sha256_add_field(&hash, folder);
    EACH (path, &paths) {
        struct hook_file file;
        if (!read_hook(arena, *path, &file))
            return NULL;
        sha256_add_field(&hash, arena_format(arena, "%o %s", file.mode, file.name));
        sha256_add_field(&hash, file.content);
        PUSH(arena, &copy.files, file);
    }
    copy.path = arena_format(arena, "%s/git-hooks/%.16s", draft->notes->workspace_state,
                             sha256_finish_hex(&hash).text);
    PUSH(arena, &draft->notes->hook_copies, copy);
    return copy.path;
}

/* The guard that makes the folder read-only, unless the user has a rule of their own there. */
static const struct mount *plain_guard(struct draft *draft, const char *folder)
{
    const char *inside = workspace_to_inside(draft->arena, draft->workspace, folder);
    const struct mount *guard = plan_mount_of(draft->plan, inside);
    if (!guard || !guard->is_guard || guard->access != ACCESS_READ_ONLY || !guard->is_folder ||
        !text_equal(guard->source, folder) || mounts_under(draft, inside).count > 1)
        return NULL;
    EACH (path, &draft->uneditable)
        if (path_within(*path, folder))
            return NULL;
    return guard;
}

static void put_copy(struct draft *draft, const char *folder, const char *source)
{
    mounts_put(draft,
               (struct mount){.kind = MOUNT_BIND,
                              .path = workspace_to_inside(draft->arena, draft->workspace, folder),
                              .source = source,
                              .is_folder = true,
                              .is_guard = true,
                              .is_private = true,
                              .reason = "a private copy, whose hooks run only inside"});
}

/* A mount point must not be made in the workspace, so the folder is rebuilt around it. */
static bool rebuild(struct draft *draft, const char *folder, struct mount guard)
{
    struct arena *arena = draft->arena;
    struct strings paths = list_hooks(arena, folder);
    VECTOR(struct mount) parts = {0};
    if (errno || path_has_entry(arena, folder, "_"))
        return false;
    EACH (path, &paths) {
        struct place place;
        if (!place_find(draft, *path, &place) || place.links.count)
            return false;
        PUSH(arena, &parts, mounts_bind(draft, &place, ACCESS_READ_ONLY, guard.reason));
    }
    guard.kind = MOUNT_COVER;
    guard.source = NULL;
    mounts_put(draft, guard);
    EACH (part, &parts)
        mounts_put(draft, *part);
    return true;
}

static bool is_folder(struct draft *draft, const char *path)
{
    struct place place;
    return place_find(draft, path, &place) && !place.links.count && S_ISDIR(place.status.st_mode);
}

/* Each `npm install` writes .husky/_ anew. The project's own hooks lie beside that. */
static void add_husky(struct draft *draft, const char *folder)
{
    const struct mount *guard = plain_guard(draft, folder);
    const char *generated = path_join(draft->arena, folder, "_");
    const char *source = guard ? plan_copy(draft, generated) : NULL;
    if (source && (is_folder(draft, generated) || rebuild(draft, folder, *guard)))
        put_copy(draft, generated, source);
}

static bool uses_lfs(struct arena *arena, const char *folder)
{
    const char *attributes =
        file_read_no_links(arena, path_join(arena, path_parent(arena, folder), ".gitattributes"),
                           MAX_ATTRIBUTES, NULL);
    return (attributes && strstr(attributes, "filter=lfs")) || path_has_entry(arena, folder, "lfs");
}

/* Without the hook that git-lfs installs at its first use, a push leaves the large files out. */
bool git_hooks_need_copy(struct arena *arena, const char *folder)
{
    return !path_has_entry(arena, folder, "hooks/pre-push") && uses_lfs(arena, folder);
}

static void add_lfs(struct draft *draft, const char *folder)
{
    const char *hooks = path_join(draft->arena, folder, "hooks");
    if (!git_hooks_need_copy(draft->arena, folder))
        return;
    const char *source = plain_guard(draft, hooks) ? plan_copy(draft, hooks) : NULL;
    if (source)
        put_copy(draft, hooks, source);
}

void git_hooks_add(struct draft *draft)
{
    EACH (path, &draft->notes->scan->marks.runs_code)
        if (text_equal(path_name(*path), ".husky"))
            add_husky(draft, *path);
    EACH (folder, &draft->notes->git_folders)
        add_lfs(draft, *folder);
}

static bool write_hook(struct arena *arena, const char *folder, const struct hook_file *file,
                       struct error *error)
{
    const char *path = path_join(arena, folder, file->name);
    if (S_ISLNK(file->mode))
        return symlink(file->content, path) == 0 || error_errno(error, "cannot create %s", path);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->mode & 0777);
    return (fd >= 0 && file_write_all(fd, file->content, file->length)) ||
           error_errno(error, "cannot write %s", path);
}

/* Whole before any sandbox sees it. Of two runs at once, the first wins. */
static bool make_copy(struct arena *arena, const struct hook_copy *copy, struct error *error)
{
    const char *spare = arena_format(arena, "%s.%d", copy->path, getpid());
    if (!file_remove_tree(AT_FDCWD, spare, error) || !state_make_folder(spare, error))
        return false;
    EACH (file, &copy->files)
        if (!write_hook(arena, spare, file, error))
            return false;
    return (access(copy->path, F_OK) < 0 && rename(spare, copy->path) == 0) ||
           file_remove_tree(AT_FDCWD, spare, error);
}

bool git_hooks_prepare(struct arena *arena, const struct plan *plan, struct error *error)
{
    EACH (copy, &plan->notes->hook_copies)
        if ((access(copy->path, F_OK) < 0 && !make_copy(arena, copy, error)) ||
            !state_make_folder(copy->path, error))
            return false;
    return true;
}

static void review_copy(struct review *review, const char *hooks, const char *copy)
{
    struct arena *arena = review->arena;
    struct strings paths = list_hooks(arena, copy);
    EACH (path, &paths) {
        const char *text = file_read_no_links(arena, *path, MAX_HOOK, NULL);
        const char *original = path_join(arena, hooks, path_name(*path));
        if (review_has_changed(review, *path) && text && !strstr(text, "git lfs ") &&
            !text_equal(text, file_read(arena, original, MAX_HOOK, NULL)))
            REVIEW_ADD(review,
                       "hooks that were installed inside run only there; --allow-path %s lets a "
                       "command install them for the host",
                       text_quote(arena, review_name(review, hooks)));
    }
}

static void review_hooks(struct review *review, const char *folder)
{
    struct arena *arena = review->arena;
    const struct plan *plan = review->plan;
    const char *hooks = path_join(arena, folder, "hooks");
    const struct mount *mount =
        plan_mount_of(plan, workspace_to_inside(arena, &plan->settings->workspace, hooks));
    if (mount && mount->is_private)
        review_copy(review, hooks, mount->source);
    else if (!path_has_entry(arena, hooks, "pre-push") &&
             review_has_changed(review, path_join(arena, folder, "lfs/objects")))
        REVIEW_ADD(review,
                   "git-lfs could not install its hook in %s, so a push by this command left the "
                   "large files out; `git lfs push --all origin` sends them",
                   review_name(review, hooks));
}

void git_hooks_review(struct review *review)
{
    EACH (folder, &review->plan->notes->git_folders)
        review_hooks(review, *folder);
}
