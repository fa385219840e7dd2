/* The one tree that every shell's parser builds. Lists are linked through `next`. */
#pragma once

#include "base/text.h"

enum { TREE_MAX_DEPTH = 200, TREE_MAX_BYTES = 1024 * 1024 };

enum part_kind {
    PART_TEXT,       /* `text` */
    PART_VARIABLE,   /* `text` names it; `operation` may change its value */
    PART_COMMAND,    /* what `body` prints */
    PART_READ_FROM,  /* a file that holds what `body` prints */
    PART_WRITE_TO,   /* a file that feeds `body` */
    PART_ARITHMETIC, /* the value of `operand` */
    PART_PATTERN,    /* a group in a glob: `text`, then `operand` in brackets */
    PART_OPAQUE,     /* an unknown value, which may run code; `operand` is evaluated */
    PART_OWN,        /* one shell's own form; `operation` says which */
};

struct part {
    enum part_kind kind;
    bool quoted;
    bool bare;     /* a variable with neither braces nor quotes around it */
    char prefix;   /* '#' for the length, '!' for indirection */
    int operation; /* the shell's own numbering; 0 is none */
    const char *text;
    struct node *body;
    struct word *index;
    struct word *operand;
    struct word *replacement;
    struct part *next;
};

struct word {
    struct part *parts;
    const char *source; /* as it was written; no NUL ends it */
    size_t length;
    struct assignment *assignment; /* where it reads as one, after `export` and the like */
    struct word *next;
};

struct assignment {
    const char *name;
    struct word *index;
    struct word *value; /* for an array, a list */
    bool is_array;
    bool appends;
    struct assignment *next;
};

enum redirect_kind {
    REDIRECT_READ,
    REDIRECT_WRITE,
    REDIRECT_APPEND,
    REDIRECT_UPDATE,    /* read and write */
    REDIRECT_DUPLICATE, /* to a descriptor; a target that is no number is written to */
    REDIRECT_TEXT,      /* `target` is the input itself */
};

enum { REDIRECT_NAMED_FD = -2 }; /* as in {name}>file */

struct redirect {
    enum redirect_kind kind;
    int fd;
    struct word *target;
    struct redirect *next;
};

enum node_kind {
    NODE_COMMAND,    /* `assignments` and `words` */
    NODE_LIST,       /* the children in turn */
    NODE_CHAIN,      /* the children, each behind its `joint` */
    NODE_PIPELINE,   /* each child feeds the next */
    NODE_SUBSHELL,   /* one child, whose variables and folder do not last */
    NODE_IF,         /* pairs of condition and body, then perhaps a body; alone, a block */
    NODE_LOOP,       /* the children, any number of times */
    NODE_FOR,        /* one child for each of `words`, which goes into the variable `name` */
    NODE_CASE,       /* `words` are expanded, then any of the children may run */
    NODE_FUNCTION,   /* one child, called `name` */
    NODE_TEST,       /* the condition in `words` */
    NODE_ARITHMETIC, /* the expression in `words` */
    NODE_OWN,        /* one shell's own form; `operation` says which */
};

enum joint { JOINT_AND, JOINT_OR };

struct node {
    enum node_kind kind;
    enum joint joint;
    int operation;
    bool negated;
    bool background;
    bool visited; /* set by the evaluator, as is the next */
    bool running;
    const char *name;
    struct word *words;
    struct assignment *assignments;
    struct redirect *redirects; /* on a node of any kind */
    struct node *children;
    struct node *next;
};

struct parse {
    struct node *tree;   /* after a problem: what the shell would run before it met it, or NULL */
    const char *problem; /* such as "a quote is not closed"; NULL if all is well */
};

struct node *tree_node(struct arena *arena, enum node_kind kind, struct node *children);
struct node *tree_own(struct arena *arena, int operation, struct node *child);
struct part *tree_part(struct arena *arena, enum part_kind kind, const char *text, bool quoted);
/* A word of one quoted text. */
struct word *tree_literal(struct arena *arena, const char *text);
/* The word's text if it is one unquoted text, or NULL. */
const char *tree_plain_text(const struct word *word);

/* Adds `item` at `tail`, the place of a list's last NULL, and moves `tail` on. */
#define TREE_APPEND(tail, item) (*(tail) = (item), (tail) = &(*(tail))->next)
