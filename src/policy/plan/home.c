/* The private home. Sandboxes write there, also while this runs, so no link in it is followed. */
#include "policy/plan/home.h"

#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "policy/plan/user_setup.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

enum { MAX_LINK_LIST = 1024 * 1024 };

/* The list of links that were made: this line, then a name and a target, each with a NUL. */
static const char link_list_header[] = "qodersbx home links 1\n";

void home_link(struct draft *draft, const char *named, const char *target, bool displaces)
{
    const char *name = path_below(named, state_home_folder(draft->arena));
    if (!name)
        name = path_below(named, draft->settings->home);
    if (!name)
        name = path_below(target, draft->settings->home);
    const char *inside = workspace_to_inside(draft->arena, draft->workspace, target);
    if (name && *name)
        PUSH(draft->arena, &draft->notes->home_entries,
             (struct home_entry){.name = name, .target = inside, .displaces = displaces});
}

void home_move_aside(struct arena *arena, int folder, const char *name)
{
    if (unlinkat(folder, name, AT_REMOVEDIR) == 0 ||
        (path_read_link(arena, folder, name) && unlinkat(folder, name, 0) == 0))
        return;
    const char *aside = arena_format(arena, "%s.before-grant", name);
    struct error ignored;
    if (file_remove_tree(folder, aside, &ignored))
        (void)!renameat(folder, name, folder, aside);
}

int home_open_parent(struct arena *arena, int home, const char *name, bool displaces)
{
    enum { FLAGS = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };
    struct strings steps = text_split(arena, name, "/");
    int at = fcntl(home, F_DUPFD_CLOEXEC, 0);
    for (size_t i = 0; at >= 0 && i + 1 < steps.count; i++) {
        AUTO_CLOSE int parent = at;
        at = openat(parent, steps.items[i], FLAGS);
        if (at >= 0)
            continue;
        if (errno == ENOTDIR && displaces)
            home_move_aside(arena, parent, steps.items[i]);
        (void)!mkdirat(parent, steps.items[i], 0700);
        at = openat(parent, steps.items[i], FLAGS);
    }
    return at;
}

static void put_link(struct arena *arena, int folder, const struct home_entry *item)
{
    const char *name = path_name(item->name);
    if (symlinkat(item->target, folder, name) == 0 || !item->displaces ||
        text_equal(path_read_link(arena, folder, name), item->target))
        return;
    home_move_aside(arena, folder, name);
    (void)!symlinkat(item->target, folder, name);
}

bool home_is_behind_link(const struct plan_notes *notes, const struct home_entry *item)
{
    EACH (other, &notes->home_entries)
        if (other != item && other->target && path_within(item->name, other->name) &&
            (other < item || !item->target || !text_equal(item->name, other->name)))
            return true;
    return false;
}

static bool is_wanted(const struct plan_notes *notes, const char *name, const char *target)
{
    EACH (item, &notes->home_entries)
        if (text_equal(item->name, name) && text_equal(item->target, target))
            return true;
    return false;
}

/* A link to what is no longer shown would stand in the way of a tool that wants the name. */
static void remove_stale_links(struct arena *arena, const struct plan_notes *notes, int home,
                               const struct buffer *list)
{
    const char *end = buffer_text(list) + list->length;
    const char *name = text_after(buffer_text(list), link_list_header);
    for (const char *target; name && (target = name + strlen(name) + 1) < end;
         name = SMALLER(target + strlen(target) + 1, end)) {
        if (is_wanted(notes, name, target))
            continue;
        AUTO_CLOSE int folder = file_open_no_links(home, path_parent(arena, name), O_PATH);
        if (folder >= 0 && text_equal(path_read_link(arena, folder, path_name(name)), target))
            unlinkat(folder, path_name(name), 0);
    }
}

/* Runs that have links share a lock on the list for as long as they live, and only a run that is
 * alone removes any. */
static void track_links(struct arena *arena, const struct plan_notes *notes, int home)
{
    static int held = -1;
    fd_close(&held);
    AUTO_BUFFER struct buffer wanted = {0};
    EACH (item, &notes->home_entries) {
        if (item->target) {
            buffer_add(&wanted, item->name, strlen(item->name) + 1);
            buffer_add(&wanted, item->target, strlen(item->target) + 1);
        }
    }
    AUTO_CLOSE int fd = open(path_join(arena, notes->workspace_state, "home-links"),
                             O_RDWR | O_APPEND | O_CLOEXEC | (wanted.length ? O_CREAT : 0), 0600);
    AUTO_BUFFER struct buffer list = {0};
    if (fd < 0)
        return;
    bool alone = flock(fd, LOCK_EX | LOCK_NB) == 0;
    if (!alone)
        flock(fd, LOCK_SH);
    file_read_fd(fd, MAX_LINK_LIST, &list);
    bool listed = memmem(buffer_text(&list), list.length, buffer_text(&wanted), wanted.length);
    if (alone && (!listed || list.length != strlen(link_list_header) + wanted.length)) {
        remove_stale_links(arena, notes, home, &list);
        listed =
            ftruncate(fd, 0) < 0 || !file_write_all(fd, link_list_header, strlen(link_list_header));
    }
    if (!listed)
        file_write_all(fd, wanted.bytes, wanted.length);
    if (wanted.length && flock(fd, LOCK_SH) == 0)
        held = fd_take(&fd);
}

bool home_prepare(struct arena *arena, const struct plan *plan, struct error *error)
{
    const struct plan_notes *notes = plan->notes;
    if (!state_make_folder(notes->home, error))
        return false;
    AUTO_CLOSE int home = open(notes->home, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (home < 0)
        return error_errno(error, "cannot open %s", notes->home);
    track_links(arena, notes, home);
    /* What a command did to its own home must not stop the next one, so these may fail. */
    home_files_update(arena, notes, home);
    EACH (item, &notes->home_entries) {
        if (!item->target || home_is_behind_link(notes, item))
            continue;
        AUTO_CLOSE int folder = home_open_parent(arena, home, item->name, item->displaces);
        if (folder >= 0)
            put_link(arena, folder, item);
    }
    caches_prepare(arena, plan, home);
    return true;
}

void plan_refresh_home(struct arena *arena, const struct plan *plan, const char *command_line)
{
    const struct user_setup *setup = plan->notes->setup;
    AUTO_CLOSE int home = open(plan->notes->home, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (home < 0)
        return;
    if (home_files_update(arena, plan->notes, home))
        EACH (warning, &setup->unreadable)
            event_warning("%s", *warning);
    if (!setup->caches.count)
        return;
    struct strings programs = user_setup_programs(arena, command_line);
    EACH (row, &setup->table) {
        if (user_setup_is_run(row, &programs) && user_setup_has_preset(plan, row)) {
            caches_prepare(arena, plan, home);
            return;
        }
    }
}

void plan_make_read_only(struct arena *arena, struct plan *plan)
{
    EACH (mount, &plan->mounts) {
        if (text_equal(mount->path, PLAN_HOME))
            *mount = (struct mount){.kind = MOUNT_SCRATCH, .path = PLAN_HOME, .is_folder = true};
        else if (mount->kind == MOUNT_BIND && mount->access == ACCESS_READ_WRITE)
            mount->access = ACCESS_READ_ONLY;
    }
    plan->needs_nvidia_driver = false;
    EACH (item, &plan->notes->home_entries)
        if (plan->target.root == ROOT_HOST && item->target &&
            !home_is_behind_link(plan->notes, item))
            PUSH(arena, &plan->mounts,
                 (struct mount){.kind = MOUNT_LINK,
                                .access = ACCESS_READ_ONLY,
                                .path = path_join(arena, PLAN_HOME, item->name),
                                .source = item->target});
}
