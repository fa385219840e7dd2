/* How the workspace differs from a checkpoint. */
#pragma once

#include "checkpoint/survey.h"

/* One of the two is NULL if the path was added or deleted. */
struct difference {
    const struct item *saved;
    struct item *present;
    /* What keeps undo from it: `present` or something in it, which a checkpoint leaves out. */
    const struct item *obstacle;
};

/* In the order of a listing. */
struct differences {
    struct difference *items;
    size_t count;
    size_t capacity;
};

struct comparison {
    struct strings paths; /* below the workspace; none means all */
    struct manifest checkpoint;
    bool resumes; /* an undo of these paths to that checkpoint is unfinished */
    struct survey survey;
    struct differences differences;
    struct arena arena;
};

/* Loads a checkpoint into `comparison`, surveys the workspace and compares the two. `newest` is as
 * save_load_newest() gives it. */
bool compare_with(struct site *site, const struct manifest *newest, uint64_t number,
                  struct comparison *comparison, struct error *error);
/* The same with the checkpoint `id`. With no id: the one that an unfinished undo was heading for,
 * or that other paths have just come from; else the newest that differs in these paths; else the
 * newest. */
bool compare_choose(struct site *site, const struct manifest *newest, const char *id,
                    struct comparison *comparison, struct error *error);
/* Compares again, after the survey has changed. */
void compare_again(struct site *site, struct comparison *comparison);
/* The unfinished undo of these same paths, if there is one. */
struct undoing compare_undoing(const struct site *site, const struct comparison *comparison);
bool compare_is_chosen(const struct comparison *comparison, const char *path);
void compare_free(struct comparison *comparison);

/* The present item, or else the saved one. */
const struct item *compare_item(const struct difference *difference);
/* "added", "modified" or "deleted". */
const char *compare_word(const struct difference *difference);
/* Whether the present item is unreadable only through its mode, which we may change. */
bool compare_can_unlock(const struct difference *difference);
/* False for a folder that came or went with its content, which stands for it in a list. */
bool compare_is_shown(const struct differences *differences, const struct difference *difference);

#define AUTO_COMPARISON __attribute__((cleanup(compare_free)))
