#include "policy/plan/held_back.h"

#include "base/file.h"
#include "base/path.h"
#include "policy/plan/guard.h"
#include "policy/plan/survey.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE = 64 * 1024 * 1024 };

/* Then, for each: its folder's inode, a space, its path from the workspace, and a NUL. */
static const char header[] = "qodersbx held back 1\n";

static const char *file_path(const struct draft *draft)
{
    return path_join(draft->arena, draft->notes->workspace_state, "held-back");
}

static const char *path_of(const struct draft *draft, const char *entry)
{
    return path_join(draft->arena, draft->settings->workspace.files, strchr(entry, ' ') + 1);
}

/* 0 if there is none. */
static ino_t folder_inode(struct arena *arena, const char *path)
{
    struct place place;
    bool found = place_find(arena, path_parent(arena, path), &place) && !place.links.count &&
                 !dirents_is_locked(&place.status);
    return found ? place.status.st_ino : 0;
}

static unsigned look(const void *names, UNUSED int fd, UNUSED const char *folder,
                     const struct dirent64 *entry)
{
    return SURVEY_ENTER | (strings_search(names, entry->d_name) ? SURVEY_REPORT : 0);
}

/* What a move leaves the same. */
static const char *identity(struct arena *arena, unsigned long long folder, const char *path)
{
    return arena_format(arena, "%llu %s", folder, path_name(path));
}

static const char *identity_of_entry(const struct draft *draft, const char *entry)
{
    return identity(draft->arena, strtoull(entry, NULL, 10), path_of(draft, entry));
}

/* Goes through the whole workspace, dependency folders too, once after a move. */
static void search(struct draft *draft, const struct strings *moved, struct held_back *recall)
{
    struct arena *arena = draft->arena;
    struct strings names = {0};
    struct strings wanted = {0};
    struct strings met = {0};
    EACH (entry, moved) {
        strings_add(arena, &names, path_name(path_of(draft, *entry)));
        strings_add(arena, &wanted, identity_of_entry(draft, *entry));
    }
    strings_sort(&names);
    strings_sort(&wanted);
    struct survey_rules rules = {draft->settings->workspace.files, UINT_MAX, look, &names};
    struct survey survey = survey_take(arena, &rules, NULL);
    EACH (path, &survey.found) {
        const char *found = identity(arena, folder_inode(arena, *path), *path);
        strings_add(arena, &met, found);
        if (strings_search(&wanted, found))
            strings_add(arena, &recall->paths, *path);
    }
    strings_sort(&met);
    EACH (entry, moved)
        if (survey.closed.count && !strings_search(&met, identity_of_entry(draft, *entry)))
            strings_add(arena, &recall->lost, *entry);
    for (size_t i = 0; recall->lost.count && i < survey.closed.count; i++)
        guard_hide_closed(draft, survey.closed.items[i]);
}

bool held_back_load(struct draft *draft, struct held_back *recall)
{
    const char *file = file_path(draft);
    *recall = (struct held_back){0};
    recall->stored = file_read(draft->arena, file, MAX_FILE, &recall->stored_length);
    if (!recall->stored)
        return errno == ENOENT || errno == ENOTDIR ||
               error_errno(draft->error, "cannot read %s", file);
    const char *entry = text_after(recall->stored, header);
    struct strings moved = {0};
    for (; entry && strchr(entry, ' '); entry += strlen(entry) + 1) {
        const char *path = path_of(draft, entry);
        strings_add(draft->arena, &recall->paths, path);
        if (folder_inode(draft->arena, path) != strtoull(entry, NULL, 10))
            strings_add(draft->arena, &moved, entry);
        if (entry + strlen(entry) == recall->stored + recall->stored_length)
            break;
    }
    if (entry != recall->stored + recall->stored_length)
        return error_set(draft->error,
                         "%s is damaged, or from a later qodersbx; upgrade, or remove it to forget "
                         "which files were hidden",
                         file);
    if (moved.count)
        search(draft, &moved, recall);
    strings_sort(&recall->paths);
    return true;
}

void held_back_store(struct draft *draft, const struct held_back *recall, struct strings *paths)
{
    if (!recall->stored && !paths->count)
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_text(&text, header);
    strings_sort(paths);
    EACH (path, paths) {
        buffer_format(&text, "%llu %s", (unsigned long long)folder_inode(draft->arena, *path),
                      path_below(*path, draft->settings->workspace.files));
        buffer_add_char(&text, '\0');
    }
    EACH (entry, &recall->lost)
        buffer_add(&text, *entry, strlen(*entry) + 1);
    if (!recall->stored || text.length != recall->stored_length ||
        memcmp(text.bytes, recall->stored, text.length) != 0)
        PUSH(draft->arena, &draft->notes->records,
             (struct record){file_path(draft), buffer_copy(draft->arena, &text), text.length,
                             false});
}
