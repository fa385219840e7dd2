/* A Dockerfile's syntax: directives, instructions, here-documents, words and variables. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"

enum { DOCKERFILE_MAX_STEPS = 2000 };

/* A comment of ours. The folder that follows it is the build context. */
#define DOCKERFILE_CONTEXT "qodersbx context="
/* In an expanded word, a part whose value is not known. */
#define DOCKERFILE_UNKNOWN '\1'

struct dockerfile_heredoc {
    const char *word; /* as it was written: <<-"EOF" */
    const char *name; /* EOF */
    const char *body; /* whole lines, less the tabs that <<- removes */
    bool expands;
};

struct dockerfile_step {
    unsigned line;
    const char *text;     /* all of its lines, as they were written */
    const char *keyword;  /* in upper case */
    struct strings flags; /* "--from=builder" */
    const char *rest;     /* what follows them, on one line */
    VECTOR(struct dockerfile_heredoc) heredocs;
};

struct dockerfile {
    char escape;
    const char *syntax;  /* the directive's value, or NULL */
    const char *context; /* see DOCKERFILE_CONTEXT; or NULL */
    VECTOR(struct dockerfile_step) steps;
};

/* Takes a byte-order mark and CRLF. An error reads "line N: ...". */
bool dockerfile_parse(struct arena *arena, const char *text, struct dockerfile *file,
                      struct error *error);
/* The directives, which must stand first in a file. */
const char *dockerfile_directives(struct arena *arena, const struct dockerfile *file);
/* An instruction on one line, from its parts. */
const char *dockerfile_line(struct arena *arena, const struct dockerfile_step *step);
/* The members of a JSON list, or else the words, with their quotes. */
struct strings dockerfile_words(struct arena *arena, char escape, const char *text);

/* dockerfile_expand.c */
struct dockerfile_scope {
    char escape;
    struct strings environment; /* NAME=VALUE; the last one counts */
    struct strings arguments;   /* the same, for the names that `environment` lacks */
    bool is_whole;              /* any other name is unset, and not unknown */
};

/* The variable's value: "" if it is unset, NULL if that is not known. */
const char *dockerfile_variable(const struct dockerfile_scope *scope, const char *name);
/* With its variables replaced, and its quotes and escapes removed. */
char *dockerfile_expand(struct arena *arena, const struct dockerfile_scope *scope,
                        const char *word);
/* The same for a here-document, in which quotes are plain text. */
char *dockerfile_expand_body(struct arena *arena, const struct dockerfile_scope *scope,
                             const char *body);
