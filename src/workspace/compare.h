/* How the workspace differs from a checkpoint, and which of that undo must leave as it is. */
#pragma once

#include "workspace/apply.h"
#include "workspace/inventory.h"

/* Why undo leaves a difference. */
enum exception {
    EXCEPT_NOTHING,
    EXCEPT_HISTORY,    /* git's objects, logs and new branches */
    EXCEPT_REPOSITORY, /* a repository or checkout that the checkpoint does not have */
    EXCEPT_LATER_WORK, /* the user wants it kept */
    EXCEPT_OUTPUT,     /* undo's own output goes there */
    /* From here on, a saved path that is not back is a failure. */
    EXCEPT_UNSAVED,     /* what is there now cannot be saved first */
    EXCEPT_LOST,        /* the checkpoint left it out */
    EXCEPT_FORBIDDEN,   /* it is in another user's folder */
    EXCEPT_OTHER_STORE, /* a history in a format that we cannot add to */
    EXCEPT_IN_THE_WAY,  /* a folder that holds something that stays */
};

/* One of the two is NULL if the path was added or deleted. */
struct difference {
    const struct item *saved;
    struct item *present;
    enum exception exception;
    const struct item *cause; /* of the exception: this item, or one above or below it */
};

/* In the order of a listing. */
struct differences {
    VECTOR(struct difference);
};

/* What undo does to a branch, a tag or a HEAD. Values are as in struct gitref. */
struct ref_move {
    const char *git_folder;
    const char *name;
    const char *from; /* NULL: it comes back */
    const char *to;   /* NULL: it stays where it is */
};

struct comparison {
    struct strings paths; /* below the workspace; none means all */
    struct manifest checkpoint;
    struct inventory inventory;
    struct differences differences;
    /* From history_protect(). */
    struct changes rewrites; /* files that get a text of their own, in place of the saved one */
    VECTOR(struct ref_move) moves;
    struct arena arena;
};

/* Compares the checkpoint with the inventory, anew. */
void compare_again(struct checkpoint_work *work, struct comparison *comparison);
bool compare_is_chosen(const struct comparison *comparison, const char *path);
void compare_free(struct comparison *comparison);

/* Those at and under `path`, as a part of the comparison's own list. */
struct differences compare_within(const struct comparison *comparison, const char *path);
struct difference *compare_find(const struct comparison *comparison, const char *path);
/* Leaves the difference as it is, with the folders around it and what would go inside it. */
void compare_except(struct comparison *comparison, struct difference *difference,
                    enum exception exception, const struct item *cause);
/* The same for all at and under the item's path. */
void compare_except_tree(struct comparison *comparison, const struct item *top,
                         enum exception exception);

/* The present item, or else the saved one. */
const struct item *compare_item(const struct difference *difference);
/* "added", "modified" or "deleted". */
const char *compare_word(const struct difference *difference);
/* Whether it is a saved path that undo fails to bring back. */
bool compare_is_missed(const struct difference *difference);
/* Whether the present item is unreadable only through its mode, which we may change. */
bool compare_can_unlock(const struct difference *difference);
/* False for a folder that came or went with its content, which stands for it in a list. */
bool compare_is_shown(const struct differences *differences, const struct difference *difference);

#define AUTO_COMPARISON __attribute__((cleanup(compare_free)))
