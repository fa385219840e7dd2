/* Copies of the user's files in the private home. A list outside it says what was last written, so
 * that an edit made inside lasts until the original changes. */
#include "base/checksum.h"
#include "base/file.h"
#include "base/past_workspace.h"
#include "base/path.h"
#include "policy/managed/bounds.h"
#include "policy/plan/home.h"
#include "policy/plan/mounts.h"
#include "policy/plan/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FILE = 1024 * 1024 };

/* The list has this line, then "CHECKSUM NAME" for each file. */
static const char list_header[] = "qodersbx home files 1";

/* A link that a command could have made may lead only to what that command could read. */
static bool is_redirected(struct draft *draft, const struct place *place)
{
    const char *link = place_untrusted_link(draft, place);
    if (!link || mounts_is_shown(draft, place->real))
        return false;
    const char *workspace = past_workspace_around(draft->arena, link);
    return !workspace || !path_within(place->real, workspace) ||
           path_within_any(place->real, &draft->changeable) ||
           (!text_equal(path_name(place->real), path_name(place->named)) &&
            names_find_path(draft->arena, place->real).kind == NAME_SECRET);
}

static bool is_denied(struct draft *draft, const struct place *place)
{
    const char *path = workspace_to_identity(draft->arena, draft->workspace, place->real);
    EACH (denied, &draft->notes->denied)
        if (path_within(path, denied->value))
            return true;
    return false;
}

char *home_read_file(struct draft *draft, const char *path, struct place *place, size_t *length)
{
    if (path && !place_find(draft, path, place))
        return NULL;
    if (!path || is_denied(draft, place) || is_redirected(draft, place) ||
        !bounds_lets_in(draft->arena, draft->settings, place->real)) {
        errno = ENOENT;
        return NULL;
    }
    return file_read_no_links(draft->arena, place->real, MAX_FILE, length);
}

void home_put_file(struct draft *draft, const char *name, const char *bytes, size_t length)
{
    const char *content = arena_copy_bytes(draft->arena, bytes, length);
    PUSH(draft->arena, &draft->notes->home_entries,
         (struct home_entry){.name = name, .content = content, .length = length});
}

static const char *list_line(struct arena *arena, const char *name, const char *bytes,
                             size_t length)
{
    return arena_format(arena, "%016" PRIx64 " %s", checksum_add(0, bytes, length), name);
}

/* Whether the file is as one of the lists has it. */
static bool is_unedited(struct arena *arena, int folder, const char *name,
                        const struct strings *old, const struct strings *new)
{
    AUTO_CLOSE int fd =
        openat(folder, path_name(name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_BUFFER struct buffer content = {0};
    if (fd < 0 || !file_read_fd(fd, MAX_FILE, &content))
        return false;
    const char *line = list_line(arena, name, buffer_text(&content), content.length);
    return strings_contain(old, line) || strings_contain(new, line);
}

static void keep_edit(struct arena *arena, int folder, const char *name)
{
    (void)!renameat(folder, name, folder, arena_format(arena, "%s.before-copy", name));
}

static void write_copy(struct arena *arena, int folder, const struct home_entry *item)
{
    const char *name = path_name(item->name);
    const char *temporary = arena_format(arena, "%s.%d", name, getpid());
    AUTO_CLOSE int fd = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !file_write_all(fd, item->content, item->length) ||
        renameat(folder, temporary, folder, name) < 0)
        unlinkat(folder, temporary, 0);
}

static bool names(const struct strings *list, const char *name)
{
    EACH (line, list)
        if (text_equal(strchr(*line, ' ') + 1, name))
            return true;
    return false;
}

static void remove_unwanted(struct arena *arena, int home, const struct strings *old,
                            const struct strings *new)
{
    for (size_t i = 1; i < old->count; i++) {
        const char *space = strchr(old->items[i], ' ');
        if (!space || names(new, space + 1))
            continue;
        const char *name = space + 1;
        AUTO_CLOSE int folder = file_open_no_links(home, path_parent(arena, name), O_PATH);
        if (folder >= 0 && is_unedited(arena, folder, name, old, new))
            unlinkat(folder, path_name(name), 0);
        else if (folder >= 0 && !path_read_link(arena, folder, path_name(name)))
            keep_edit(arena, folder, path_name(name));
    }
}

static void update(struct arena *arena, int home, const struct home_entry *item,
                   const struct strings *old, struct strings *new)
{
    const char *line = list_line(arena, item->name, item->content, item->length);
    strings_add(arena, new, line);
    AUTO_CLOSE int folder = home_open_parent(arena, home, item->name, false);
    struct stat status;
    if (folder < 0)
        return;
    if (fstatat(folder, path_name(item->name), &status, AT_SYMLINK_NOFOLLOW) == 0) {
        if (S_ISREG(status.st_mode) && strings_contain(old, line))
            return;
        if (!S_ISLNK(status.st_mode) && !is_unedited(arena, folder, item->name, old, new))
            keep_edit(arena, folder, path_name(item->name));
    }
    write_copy(arena, folder, item);
}

bool home_files_update(struct arena *arena, const struct plan_notes *notes, int home)
{
    const char *path = path_join(arena, notes->workspace_state, "home-files");
    const char *listed = file_read(arena, path, MAX_FILE, NULL);
    struct strings old = text_split(arena, listed ? listed : "", "\n");
    struct strings new = {0};
    strings_add(arena, &new, list_header);
    if (old.count && !text_equal(old.items[0], list_header))
        old.count = 0;
    EACH (item, &notes->home_entries)
        if (!item->target && !home_is_behind_link(notes, item))
            update(arena, home, item, &old, &new);
    const char *list = strings_join(arena, &new, "\n");
    if (text_equal(list, listed))
        return false;
    remove_unwanted(arena, home, &old, &new);
    file_replace_cache(path, list, strlen(list));
    return true;
}
