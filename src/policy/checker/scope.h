/* Variables, functions and the current folder. Each change goes into a journal, so that a subshell
 * can be undone and branches can be merged. Under a Windows shell, names match in any case. */
#pragma once

#include "policy/checker/evaluation.h"

#define SCOPE_ARGUMENTS "@" /* the array of a script's or function's arguments */
#define SCOPE_FOLDER "."
#define SCOPE_TRAPS "-traps" /* scripts that run when the shell ends */
#define SCOPE_FUNCTION "()"  /* stands before a function's name */

/* Never changed once it is bound. */
struct binding {
    struct strings items; /* none: unset; several: an array */
    struct node *function;
    const char *reason; /* as in struct cause */
    bool exported;
    bool read_only;
    unsigned shell_level;
    const struct binding *other; /* what it may be instead, after a branch */
};

/* Falls back on the environment. A command that reads a variable with several possible values is
 * judged once for each. */
const struct binding *scope_read(struct judge *judge, const char *name) NEVER_NULL;
/* The first item; NULL if it is unset. */
const char *scope_get(struct judge *judge, const char *name);
/* NULL unsets it. */
void scope_set(struct judge *judge, const char *name, const char *value);
void scope_set_items(struct judge *judge, const char *name, struct strings items);
/* Binds a copy, as it is. */
void scope_bind(struct judge *judge, const char *name, const struct binding *binding);
/* Lets nested shells see it. One that may change what programs do makes the command not safe. */
void scope_export(struct judge *judge, const char *name);
/* From here on, the environment that the command was given is out of sight. */
void scope_clear_environment(struct judge *judge);

struct node *scope_function(struct judge *judge, const char *name);
void scope_define(struct judge *judge, const char *name, struct node *body);

/* A value: an absolute path as target_path() gives it, or unknown. */
const char *scope_folder(struct judge *judge);
/* As `cd` does. */
void scope_change_folder(struct judge *judge, const char *value);

/* Remembers why `value` came out as it did, for messages about this command's targets. */
void scope_explain(struct judge *judge, const char *value, const char *reason);
const char *scope_reason(struct judge *judge, const char *value);

size_t scope_mark(const struct judge *judge);
void scope_undo(struct judge *judge, size_t mark);
/* One variable as it is now, for scope_restore(). */
struct shell_change scope_save(struct judge *judge, const char *name);
void scope_restore(struct judge *judge, struct shell_change saved);

/* shell_environment.c */
/* NULL if it is unset. */
const char *shell_environment_initial(struct judge *judge, const char *name, bool *exported);
/* Reports a new value that could make a read-only command write or run something. */
void shell_environment_judge(struct judge *judge, const char *name, const struct binding *binding);
