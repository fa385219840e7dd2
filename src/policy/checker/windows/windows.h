/* What PowerShell and CMD share: variables, command lines, paths and the system's own programs. */
#pragma once

#include "policy/checker/evaluation.h"
#include "policy/checker/target.h"

extern const struct dialect powershell_dialect;
extern const struct dialect cmd_dialect;

/* An environment variable; those that Windows always sets have their usual values. NULL if unset.
 */
const char *windows_variable(struct judge *judge, const char *name);
const char *windows_home(struct judge *judge);

/* Splits at separators outside quotes, and keeps the quotes. */
struct strings windows_tokens(struct arena *arena, const char *line, const char *separators);
const char *windows_unquote(struct arena *arena, const char *token);
/* A command line as the C runtime reads it, and back. */
struct strings windows_split(struct arena *arena, const char *line);
const char *windows_join(struct arena *arena, const char *const *words, size_t count);
/* In any letter case. */
const char *windows_replace(struct judge *judge, const char *text, const char *old,
                            const char *new);
/* The text in Base64, as UTF-8 or UTF-16; unknown if it is neither. */
const char *windows_decode(struct arena *arena, const char *value);

/* With its wildcards marked. */
const char *windows_pattern(struct judge *judge, const char *path);
const char *windows_leaf(const char *path);
/* What matches `pattern` in `folder`, or with `deep` at any depth below it. */
const char *windows_listing(struct judge *judge, const char *folder, const char *pattern,
                            bool deep);
/* The same for a path that ends in its own pattern or name, at any depth. */
const char *windows_search(struct judge *judge, const char *path);
/* A copy or a move of `source` to `destination`, which may be a folder. */
void windows_transfer(struct judge *judge, const char *source, const char *destination, bool moves);
void windows_push_folder(struct judge *judge);
void windows_pop_folder(struct judge *judge);
/* A program with its command line, in a process of its own. */
void windows_start(struct judge *judge, const char *program, const char *line);
/* Whether a name with a backslash is one of the system's programs, or a built-in module's cmdlet.
 */
bool windows_is_system_name(struct arena *arena, const char *word);
/* Judges a name that is a drive, or a file that the command itself wrote or fetched. */
bool windows_run_local(struct judge *judge, const struct call *call);

/* programs.c: false if it is none of Windows' own. */
bool programs_judge(struct judge *judge, struct call *call);

/* nested.c: the first three are rules for any shell. */
void nested_cmd(struct judge *judge, struct call *call);
void nested_powershell(struct judge *judge, struct call *call);
void nested_wsl(struct judge *judge, struct call *call);
/* All that follows "cmd" on a command line. */
void nested_cmd_line(struct judge *judge, const char *line);
/* A script's file, if the command itself wrote it. False if it did not. */
bool nested_run_file(struct judge *judge, const char *file);

/* cmd_builtin.c */
/* The call's words still hold their quotes. If the result is false they are left as the program
 * will read them. */
bool cmd_builtin_judge(struct judge *judge, struct call *call);

/* cmd_expand.c */
/* A line's source with the variables that are set put in, as happens before it is parsed. */
const char *cmd_expand_line(struct judge *judge, const char *source);
/* What is left for each command: loop variables, !NAME!, and variables that were not yet set. One
 * that is still unset counts as empty, as in a batch file. */
const char *cmd_expand_text(struct judge *judge, const char *text);
