/* Where a path leads, and what is lost if a command does this or that to it. */
#pragma once

#include "policy/checker/evaluation.h"

enum action {
    ACTION_WRITE,       /* creates, appends or changes attributes: nothing is lost */
    ACTION_PLACE,       /* puts a file into a folder: an overwrite if one of that name is there */
    ACTION_PLANT,       /* makes a new file where the host acts on it; found by target_judge() */
    ACTION_OVERWRITE,   /* replaces the content */
    ACTION_EDIT,        /* changes the content in place */
    ACTION_DELETE,      /* a file */
    ACTION_DELETE_TREE, /* a folder with all that is in it */
    ACTION_MOVE,        /* takes it away from where it is */
    ACTION_CHANGE_TREE, /* owners or permissions, all the way down */
};

/* Classifies the path in `value`, as the current shell spells paths, and reports the effect. */
void target_judge(struct judge *judge, const char *value, enum action action);
/* A clean absolute path with slashes, still a value; a drive reads "/C:/Users". It starts with a
 * mark if nothing is known of where it lies. */
const char *target_path(struct judge *judge, const char *value);
/* Whether it is a folder by its spelling or on the disk. */
bool target_is_folder(struct judge *judge, const char *value);
/* /dev/null, the terminal and their like. */
bool target_is_sink(struct judge *judge, const char *value);
