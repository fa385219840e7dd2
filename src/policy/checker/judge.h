/* The command checker: parses a command, expands it without running anything, and judges what it
 * would do to the resolved targets. */
#pragma once

#include "base/map.h"
#include "base/text.h"

enum shell_kind { SHELL_BASH, SHELL_ZSH, SHELL_POWERSHELL, SHELL_CMD };
enum command_class { CLASS_SAFE, CLASS_UNKNOWN, CLASS_DANGEROUS };

/* What a finding puts at risk; the gate decides from it whether the sandbox covers the harm. */
enum harm {
    HARM_NONE,     /* it only explains why the command is not safe */
    HARM_FILES,    /* deletes or overwrites the targets, in the workspace or outside it */
    HARM_HISTORY,  /* destroys what the version-control folder holds */
    HARM_REMOTE,   /* rewrites or deletes something over the network */
    HARM_SYSTEM,   /* a disk, or the machine itself */
    HARM_DOWNLOAD, /* runs a download */
};

struct finding {
    const char *rule;
    const char *message;    /* the expanded effect, in plain words */
    struct strings targets; /* absolute paths, where they are known; a glob with no match stays */
    enum command_class class;
    enum harm harm;
};

struct verdict {
    enum command_class class;
    bool parsed;
    bool destroys_workspace_files; /* whatever the class: a checkpoint is due first */
    struct strings commands;       /* the name of each that would run */
    /* Each of those as an expanded command line, for the exact lists; in no set order. `lines`
     * holds its assignments and the files it is redirected to as well, `bare_lines` its words. */
    struct strings lines;
    struct strings bare_lines;
    /* The words of each, as values, if the context asks for them. The first is the base name. */
    VECTOR(struct strings) calls;
    struct map missed;               /* the variables that it reads, and that nothing has set */
    bool is_cut_short;               /* so more may run than is listed */
    VECTOR(struct finding) findings; /* the dangerous ones first */
};

/* The command finds under `path` what the disk has under `source`. */
struct judge_alias {
    const char *path;
    const char *source;
};

struct judge_context {
    const char *workspace;
    const char *folder;
    const char *home;                  /* the user's real one, whatever HOME says */
    const struct strings *environment; /* NAME=VALUE; the first of a name wins, others are unset */
    VECTOR(struct judge_alias) aliases;
    bool keeps_calls;
    /* If given, the disk seems to lack each path for which it is false. */
    bool (*is_visible)(const void *viewer, const char *path);
    const void *viewer;
};

void judge_script(struct arena *arena, const struct judge_context *context, enum shell_kind shell,
                  const char *script, size_t length, struct verdict *verdict);
/* An argument vector, as execvp() would get it. */
void judge_words(struct arena *arena, const struct judge_context *context,
                 const struct strings *words, struct verdict *verdict);
/* The words, if the script, or else `words`, is one command and nothing more: no expansion, no
 * variable before it, no path before the program, and no file after it. Otherwise none. */
struct strings judge_sole_command(struct arena *arena, enum shell_kind shell, const char *script,
                                  const struct strings *words);
const char *judge_class_name(enum command_class class);
