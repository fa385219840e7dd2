#include "workspace/task/task_kinds.h"

#include "base/file.h"
#include "base/path.h"
#include "formats/gitignore.h"
#include "policy/plan/names.h"
#include "workspace/safe_path.h"
#include "workspace/tracked.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_RULES_BYTES = 256 * 1024 };

struct ignoring_folder {
    const char *path;
    const struct ignoring_folder *above;
    struct gitignore rules;
    const char *ignored; /* this folder, or one above it */
};

static bool has_mark(int parent, const char *name, const char *mark)
{
    AUTO_CLOSE int folder = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    return fstatat(folder, mark, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

enum folder_kind task_kinds_of_folder(int parent, const char *path)
{
    const char *name = path_name(path);
    if (text_equal(name, "__pycache__"))
        return FOLDER_CACHE;
    if (names_find("", name).kind == NAME_DEPENDENCY)
        return !strstr(name, "venv") || has_mark(parent, name, "pyvenv.cfg") ? FOLDER_DEPENDENCIES
                                                                             : FOLDER_PLAIN;
    return has_mark(parent, name, "CACHEDIR.TAG") ? FOLDER_CACHE : FOLDER_PLAIN;
}

static void add_rules(struct ignored *ignored, const char *path, struct gitignore *rules)
{
    AUTO_CLOSE int fd = safe_path_open(ignored->root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    AUTO_BUFFER struct buffer text = {0};
    if (fd >= 0 && file_read_fd(fd, MAX_RULES_BYTES, &text))
        gitignore_add(ignored->arena, rules, buffer_text(&text));
}

static bool is_named(const struct ignoring_folder *folder, const char *path, bool is_folder)
{
    for (; folder; folder = folder->above) {
        const char *below = *folder->path ? path + strlen(folder->path) + 1 : path;
        const struct gitignore_rule *rule = gitignore_find(&folder->rules, below, is_folder);
        if (rule)
            return !rule->spares;
    }
    return false;
}

static const struct ignoring_folder *find_folder(struct ignored *ignored, const char *path)
{
    struct arena *arena = ignored->arena;
    struct ignoring_folder *folder = map_get(&ignored->folders, path);
    if (folder)
        return folder;
    folder = arena_alloc(arena, sizeof *folder);
    folder->path = path = arena_copy(arena, path);
    if (*path) {
        folder->above = find_folder(ignored, listing_parent(arena, path));
        folder->ignored =
            folder->above->ignored ?: (is_named(folder->above, path, true) ? path : NULL);
    } else {
        add_rules(ignored, ".git/info/exclude", &folder->rules);
    }
    if (!folder->ignored)
        add_rules(ignored, path_join(arena, path, ".gitignore"), &folder->rules);
    map_put(arena, &ignored->folders, path, folder);
    return folder;
}

const char *task_kinds_find_ignored(struct ignored *ignored, const struct item *item)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct ignoring_folder *folder =
        find_folder(ignored, listing_parent(&scratch, item->path));
    const char *top =
        folder->ignored ?: (is_named(folder, item->path, S_ISDIR(item->mode)) ? item->path : NULL);
    return top && !tracked_holds(ignored->arena, ignored->tracked, item->path) ? top : NULL;
}
