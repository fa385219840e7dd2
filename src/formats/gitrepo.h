/* Finds a git checkout's data, and says what it tracks. No git is run, since a command may have
 * written all that is read here. Paths are real ones. */
#pragma once

#include "base/text.h"

struct gitrepo {
    const char *top;
    const char *git_folder; /* holds this checkout's index and HEAD */
    const char *common;     /* holds the configuration, the branches and the objects */
};

/* From top/.git, a folder or a file that names one. A command can make that file name any
 * repository, so ask gitrepo_points_back() before showing, sending or changing what is there. */
bool gitrepo_open(struct arena *arena, const char *top, struct gitrepo *repo);
/* The same for the folder or the nearest one above it, as long as the .git is the user's own. */
bool gitrepo_find(struct arena *arena, const char *folder, struct gitrepo *repo);
/* Whether the repository itself says that `top` is its checkout. */
bool gitrepo_points_back(struct arena *arena, const struct gitrepo *repo);
/* The checkout that is no linked worktree; NULL if the repository is bare, or does not say. */
const char *gitrepo_main_top(struct arena *arena, const char *common);

struct gitrepo_note {
    const char *path; /* in the state of the workspace at `top` */
    const char *text;
};

/* `git init --separate-git-dir` leaves no path back, but the index knows the checkout's files by
 * their inodes. True if it does so now, and this note would keep that known once they change. */
bool gitrepo_note_due(struct arena *arena, const struct gitrepo *repo, struct gitrepo_note *note);

/* The path on a file's one line, after the prefix; a relative one starts at the file's folder. */
const char *gitrepo_read_pointer(struct arena *arena, const char *file, const char *prefix);
size_t gitrepo_hash_size(struct arena *arena, const struct gitrepo *repo);

/* The tracked paths under `folder`, which is "" for all. Both start at the top, and the paths are
 * sorted. One that ends in a slash stands for all in it. False if the index does not read. */
bool gitrepo_list_tracked(struct arena *arena, const struct gitrepo *repo, const char *folder,
                          struct strings *paths);
