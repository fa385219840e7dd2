#include "policy/plan/held_back.h"

#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "policy/plan/guard.h"
#include "policy/plan/walk.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FILE = 64 * 1024 * 1024 };

/* Then, for each: its folder's inode, a space, its path from the workspace, and a NUL. */
static const char header[] = "qodersbx held back 1\n";

static const char *own_list(const struct draft *draft)
{
    return path_join(draft->arena, state_workspace_folder(draft->arena, draft->workspace->identity),
                     "held-back");
}

/* A copy has a list beside that of the user's own folder, whose files it need not have. */
static const char *file_path(const struct draft *draft)
{
    return workspace_is_copy(draft->workspace)
               ? arena_format(draft->arena, "%s/held-back-%s", draft->notes->workspace_state,
                              state_workspace_id(draft->arena, draft->workspace->files))
               : own_list(draft);
}

static const char *path_of(const struct draft *draft, const char *entry)
{
    return path_join(draft->arena, draft->workspace->files, strchr(entry, ' ') + 1);
}

/* 0 if there is none. */
static ino_t folder_inode(struct arena *arena, const char *path)
{
    struct place place;
    bool found = place_find_on_host(arena, path_parent(arena, path), &place) &&
                 !place.links.count && !dirents_is_locked(&place.status);
    return found ? place.status.st_ino : 0;
}

static unsigned look(const void *names, UNUSED int fd, UNUSED const char *folder,
                     const struct dirent64 *entry)
{
    return WALK_ENTER | (strings_search(names, entry->d_name) ? WALK_REPORT : 0);
}

/* What a move leaves the same. */
static const char *key_of(struct arena *arena, unsigned long long folder, const char *path)
{
    return arena_format(arena, "%llu %s", folder, path_name(path));
}

static const char *key_of_entry(const struct draft *draft, const char *entry)
{
    return key_of(draft->arena, strtoull(entry, NULL, 10), path_of(draft, entry));
}

/* Goes through the whole workspace, dependency folders too, once after a move. */
static void search(struct draft *draft, const struct strings *moved, struct held_back *list)
{
    struct arena *arena = draft->arena;
    struct strings names = {0};
    struct strings wanted = {0};
    struct strings met = {0};
    EACH (entry, moved) {
        strings_add(arena, &names, path_name(path_of(draft, *entry)));
        strings_add(arena, &wanted, key_of_entry(draft, *entry));
    }
    strings_sort(&names);
    strings_sort(&wanted);
    struct walk_rules rules = {draft->workspace->files, "", look, &names};
    struct walk_result walked = walk_tree(arena, &rules, NULL, -1);
    EACH (path, &walked.found) {
        const char *found = key_of(arena, folder_inode(arena, *path), *path);
        strings_add(arena, &met, found);
        if (strings_search(&wanted, found))
            strings_add(arena, &list->paths, *path);
    }
    strings_sort(&met);
    EACH (entry, moved)
        if (walked.closed.count && !strings_search(&met, key_of_entry(draft, *entry)))
            strings_add(arena, &list->lost, *entry);
    for (size_t i = 0; list->lost.count && i < walked.closed.count; i++)
        guard_hide_closed(draft, walked.closed.items[i]);
}

static bool read_entries(struct draft *draft, const char *file, struct held_back *list,
                         struct strings *entries)
{
    list->stored = file_read(draft->arena, file, MAX_FILE, &list->stored_length);
    if (!list->stored)
        return errno == ENOENT || errno == ENOTDIR ||
               error_errno(draft->error, "cannot read %s", file);
    const char *end = list->stored + list->stored_length;
    const char *entry = text_after(list->stored, header);
    for (; entry && entry < end && strchr(entry, ' '); entry += strlen(entry) + 1) {
        strings_add(draft->arena, entries, entry);
        strings_add(draft->arena, &list->paths, path_of(draft, entry));
    }
    return entry == end ||
           error_set(draft->error,
                     "%s is damaged, or from a later qodersbx; upgrade, or remove it to forget "
                     "which files were hidden",
                     file);
}

bool held_back_load(struct draft *draft, struct held_back *list)
{
    *list = (struct held_back){0};
    struct strings entries = {0};
    struct strings moved = {0};
    if ((workspace_is_copy(draft->workspace) &&
         !read_entries(draft, own_list(draft), list, &(struct strings){0})) ||
        !read_entries(draft, file_path(draft), list, &entries))
        return false;
    EACH (entry, &entries)
        if (folder_inode(draft->arena, path_of(draft, *entry)) != strtoull(*entry, NULL, 10))
            strings_add(draft->arena, &moved, *entry);
    if (moved.count)
        search(draft, &moved, list);
    strings_sort(&list->paths);
    return true;
}

void held_back_store(struct draft *draft, const struct held_back *list, struct strings *paths)
{
    if (!list->stored && !paths->count)
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_text(&text, header);
    strings_sort(paths);
    EACH (path, paths) {
        buffer_format(&text, "%llu %s", (unsigned long long)folder_inode(draft->arena, *path),
                      workspace_relative(draft->workspace, *path));
        buffer_add_char(&text, '\0');
    }
    EACH (entry, &list->lost)
        buffer_add(&text, *entry, strlen(*entry) + 1);
    if (!list->stored || text.length != list->stored_length ||
        memcmp(text.bytes, list->stored, text.length) != 0)
        PUSH(draft->arena, &draft->notes->records,
             (struct record){file_path(draft), buffer_copy(draft->arena, &text), text.length,
                             false});
}
