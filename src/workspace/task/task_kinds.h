/* Which folders and files of a tree are not a task's own work. */
#pragma once

#include "base/map.h"
#include "workspace/listing.h"

enum folder_kind { FOLDER_PLAIN, FOLDER_DEPENDENCIES, FOLDER_CACHE };

/* By its name and its marks. The caller knows whether git tracks something in it. */
enum folder_kind task_kinds_of_folder(int parent, const char *path);

/* Ready once the first three are set. */
struct ignored {
    struct arena *arena;
    int root;
    struct tracked *tracked; /* the project's */
    struct map folders;
};

/* The outermost path, the item's or one above it, that a .gitignore names; NULL if there is none,
 * or git tracks the item. */
const char *task_kinds_find_ignored(struct ignored *ignored, const struct item *item);
