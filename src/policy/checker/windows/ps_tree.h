/* PowerShell's own forms in the tree. An expression is one part. */
#pragma once

#include "policy/checker/tree.h"

/* Signs that give a value its shape. No script may hold one. */
#define PS_SIGN_HASH "\x1c"    /* before each key and each value of a hash table */
#define PS_SIGN_BLOCK "\x1d"   /* before a script block's source */
#define PS_SIGN_ITEM "\x1e"    /* between the items of an array */
#define PS_SIGN_LITERAL "\x1f" /* before an argument that only looks like a parameter's name */
#define PS_SIGNS PS_SIGN_HASH PS_SIGN_BLOCK PS_SIGN_ITEM PS_SIGN_LITERAL

/* The `operation` of a PART_OWN. */
enum ps_part {
    PS_STRING = 1, /* the parts of `operand`, run together */
    PS_ARRAY,      /* the parts of `operand` are its items */
    PS_HASH,       /* the parts of `operand` are keys and values in turn */
    PS_BLOCK,      /* a script block, whose source `operand` holds */
    PS_TYPE,       /* `text` names it, in lower case and without "system." */
    PS_CAST,       /* `operand` as the type in `text` */
    PS_UNARY,      /* the operator in `text`, on `operand` */
    PS_FOLD,       /* the first part of `operand`, then each of the others as a step */

    /* Steps. A member's name is `index`; a call's arguments are the parts of `operand`. */
    PS_OPERATOR, /* `text`, with `operand` on its right */
    PS_INDEX,
    PS_PROPERTY,
    PS_METHOD,
    PS_STATIC_PROPERTY,
    PS_STATIC_METHOD,

    /* Whole words. */
    PS_ARGUMENT, /* `operand` as a command's argument, which never reads as a parameter's name */
    PS_SPLAT,    /* `operand` holds several arguments */
    PS_ITEMS,    /* each item of `operand` in turn */
    PS_PATH,     /* `operand` as the target of a redirection */
    PS_VERBATIM, /* `text` is the rest of a program's command line */
};

/* The `operation` of a NODE_OWN. */
enum ps_node {
    PS_EXPRESSION = 1, /* prints `words` */
    PS_ASSIGN,         /* `words` gets what the child gives, by the operator in `name` */
    PS_INVOKE,         /* the first of `words` is a command's name or a script block */
    PS_CONDITION,      /* the child, whose output goes nowhere */
    PS_SCOPE,          /* the child, whose variables may not last */
    PS_PARAMETERS,     /* binds the arguments to `assignments`, whose values are the defaults */
    PS_PROCESS,        /* the child, for each item of the input */
    PS_JUMP,           /* what follows may be passed over */
    PS_OPAQUE,         /* a statement that loads or defines code that is not read */
};

struct parse ps_parse(struct arena *arena, const char *text, unsigned depth);
