#include "policy/plan/guarded.h"

#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "formats/scrub.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum { MAX_CONFIG = 4 * 1024 * 1024, MAX_ADDED = 1000 };

#define NONE SIZE_MAX

static const char gone_mark[] = " (deleted)";

/* Reads where the kernel says that a held file is. False if it has been removed from there. */
static bool read_name(int fd, char name[PATH_MAX])
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, name, PATH_MAX - 1);
    name[LARGER(length, (ssize_t)0)] = '\0';
    return length > 0 && !text_ends_with(name, gone_mark);
}

static void set_text(char **place, const char *text)
{
    char *copy = text ? memcpy(memory_new(strlen(text) + 1), text, strlen(text)) : NULL;
    free(*place);
    *place = copy;
}

static bool is_absent(int failure)
{
    return failure == ENOENT || failure == ENOTDIR || failure == ELOOP;
}

/* Opens what is at the file's path. That nothing is there is no failure. */
static bool hold(const struct guarded *guarded, struct guarded_file *file, struct error *error)
{
    const struct guarded_view *view = &guarded->views.items[file->view];
    struct statx status;
    file->fd = file_open_no_links(view->fd, file->path, O_PATH | O_NOFOLLOW);
    /* Its server is not asked, since it may be a stalled mount. */
    if (file->fd < 0 ||
        statx(file->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &status) < 0)
        return is_absent(errno) ||
               error_errno(error, "cannot keep watch on %s/%s", view->name, file->path);
    file->device = makedev(status.stx_dev_major, status.stx_dev_minor);
    file->inode = status.stx_ino;
    return true;
}

/* The plan's mounts that enclose the one at hand, outermost first. */
struct enclosing {
    const struct mount *mount;
    const struct mount *view; /* through which the host shows in it, or NULL */
    size_t file;              /* the innermost guarded one up to here, or NONE */
};

static size_t find_view(struct guarded *guarded, const struct mount *mount)
{
    EACH (view, &guarded->views)
        if (view->mount == mount)
            return (size_t)(view - guarded->views.items);
    struct guarded_view view = {
        .mount = mount, .fd = file_open_no_links(AT_FDCWD, mount->source, O_PATH | O_DIRECTORY)};
    set_text(&view.name, mount->source);
    PUSH(&guarded->arena, &guarded->views, view);
    return guarded->views.count - 1;
}

static void add_file(struct guarded *guarded, struct guarded_file file, const char *path)
{
    file.path = file.planned = file.source = NULL;
    set_text(&file.path, path);
    PUSH(&guarded->arena, &guarded->files, file);
}

static struct enclosing add_mount(struct guarded *guarded, const struct mount *mount,
                                  struct enclosing above)
{
    struct enclosing here = {.mount = mount, .file = NONE};
    const char *below = above.view ? path_below(mount->path, above.view->path) : NULL;
    if (mount->kind == MOUNT_BIND && !mount->content &&
        (mount->is_setup || !path_within(mount->path, PLAN_OWN_FOLDER)))
        here.view = below && text_equal(below, path_below(mount->source, above.view->source))
                        ? above.view
                        : mount;
    if (here.view == above.view)
        here.file = above.file;
    if (!below || (!mount->is_guard && mount->access == ACCESS_READ_WRITE))
        return here;
    size_t index = guarded->files.count;
    add_file(guarded,
             (struct guarded_file){.mount = mount,
                                   .view = find_view(guarded, above.view),
                                   .enclosing = above.file == NONE ? index : above.file,
                                   .shows_itself = here.view == above.view,
                                   .fd = -1},
             below);
    here.file = here.view == above.view ? index : NONE;
    return here;
}

bool guarded_hold(const struct plan *plan, struct guarded *guarded, struct error *error)
{
    *guarded = (struct guarded){.plan = plan};
    if (plan->target.is_remote)
        return true;
    VECTOR(struct enclosing) stack = {0};
    PUSH(&guarded->arena, &stack, (struct enclosing){.file = NONE});
    EACH (mount, &plan->mounts) {
        while (stack.count > 1 &&
               !path_within(mount->path, stack.items[stack.count - 1].mount->path))
            stack.count--;
        struct enclosing here = add_mount(guarded, mount, stack.items[stack.count - 1]);
        PUSH(&guarded->arena, &stack, here);
    }
    EACH (file, &guarded->files)
        if (!hold(guarded, file, error))
            return errno == EMFILE ? error_hint(error, "raise the limit: ulimit -Hn") : false;
    return true;
}

const char *guarded_inside(struct arena *arena, const struct guarded *guarded,
                           const struct guarded_file *file)
{
    return path_join(arena, guarded->views.items[file->view].mount->path, file->path);
}

/* A mount stays behind when the host moves its folder into another mount. */
static bool has_left_its_mount(struct arena *arena, const struct guarded *guarded,
                               const struct guarded_file *file)
{
    const struct guarded_file *enclosing = &guarded->files.items[file->enclosing];
    if (enclosing != file)
        return !path_within(file->path, enclosing->path);
    const char *folder = path_parent(arena, guarded_inside(arena, guarded, file));
    return plan_mount_of(guarded->plan, folder) != guarded->views.items[file->view].mount;
}

/* Follows a held file whose folder has moved, and lets go of one that is gone or renamed. */
static void follow(struct arena *arena, struct guarded *guarded, struct guarded_file *file,
                   struct guarded_changes *changes)
{
    char name[PATH_MAX];
    bool exists = read_name(file->fd, name);
    if (!exists && *name)
        name[strlen(name) - strlen(gone_mark)] = '\0';
    const char *path = path_below(name, guarded->views.items[file->view].name);
    bool has_its_name = path && text_equal(path_name(path), path_name(file->path));
    if (has_its_name && !text_equal(path, file->path)) {
        /* A command may make a repository where it has moved one from; the review names that. */
        bool is_outermost = file == &guarded->files.items[file->enclosing];
        if (!file->planned && !(file->shows_itself && is_outermost))
            set_text(&file->planned, file->path);
        set_text(&file->path, path);
        changes->moved = guarded_inside(arena, guarded, file);
        if (has_left_its_mount(arena, guarded, file))
            changes->lost = changes->moved;
    }
    if (!exists || !has_its_name)
        fd_close(&file->fd);
}

/* Whether it is a file that has only moved here, with its guard. */
static bool is_held_already(const struct guarded *guarded, const struct guarded_file *found)
{
    EACH (file, &guarded->files)
        if (file != found && file->fd >= 0 && file->view == found->view &&
            file->inode == found->inode && file->device == found->device &&
            text_equal(path_name(file->path), path_name(found->path)))
            return true;
    return false;
}

/* Writes the stand-in for a new file. An editor may not have filled that yet; then the plan's copy
 * stands for it. */
static bool renew_source(struct arena *arena, const struct guarded *guarded,
                         struct guarded_file *file, struct error *error)
{
    const char *content = file->mount->content;
    if (!content || !file->mount->copy_of)
        return true;
    const char *path = path_join(arena, guarded->views.items[file->view].name, file->path);
    const char *text = file->mount->copy_of && file->mount->is_guard
                           ? file_read_no_links(arena, path, MAX_CONFIG, NULL)
                           : NULL;
    if (text && *text)
        content = scrub_config(arena, text);
    set_text(&file->source, state_file_path(arena, content, strlen(content)));
    return state_store_file(file->source, content, strlen(content), *content ? 0444 : 0, error);
}

static bool fill(struct arena *arena, struct guarded *guarded, struct guarded_file *file,
                 struct guarded_changes *changes, struct error *error)
{
    if (!hold(guarded, file, error))
        return false;
    if (file->fd >= 0 && is_held_already(guarded, file))
        fd_close(&file->fd);
    if (file->fd < 0)
        return true;
    changes->lost = guarded_inside(arena, guarded, file);
    return renew_source(arena, guarded, file, error);
}

/* A new file where a moved one was needs a guard of its own. */
static bool fill_planned(struct arena *arena, struct guarded *guarded, size_t index,
                         struct guarded_changes *changes, struct error *error)
{
    struct guarded_file other = guarded->files.items[index];
    other.path = other.planned;
    other.source = NULL;
    bool filled = fill(arena, guarded, &other, changes, error);
    if (other.fd < 0)
        return filled;
    other.planned = guarded->files.items[index].planned = NULL;
    other.enclosing = other.enclosing == index ? guarded->files.count : other.enclosing;
    PUSH(&guarded->arena, &guarded->files, other);
    return filled &&
           (guarded->files.count < guarded->plan->mounts.count + MAX_ADDED ||
            error_set(error, "guarded files were moved and made anew %d times", MAX_ADDED));
}

bool guarded_look(struct arena *arena, struct guarded *guarded, struct guarded_changes *changes,
                  struct error *error)
{
    char name[PATH_MAX];
    *changes = (struct guarded_changes){0};
    EACH (view, &guarded->views)
        if (read_name(view->fd, name) && !text_equal(name, view->name))
            set_text(&view->name, name);
    EACH (file, &guarded->files)
        if (file->fd >= 0)
            follow(arena, guarded, file, changes);
    for (size_t i = 0; i < guarded->files.count; i++) {
        struct guarded_file *file = &guarded->files.items[i];
        if (text_equal(file->planned, file->path))
            set_text(&file->planned, NULL);
        if ((file->fd < 0 && !fill(arena, guarded, file, changes, error)) ||
            (file->planned && !fill_planned(arena, guarded, i, changes, error)))
            return false;
    }
    return true;
}

void guarded_free(struct guarded *guarded)
{
    EACH (view, &guarded->views) {
        fd_close(&view->fd);
        free(view->name);
    }
    EACH (file, &guarded->files) {
        fd_close(&file->fd);
        free(file->path);
        free(file->planned);
        free(file->source);
    }
    arena_free(&guarded->arena);
    *guarded = (struct guarded){0};
}
