/* The state of one judgement, and what each shell brings to it. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "policy/checker/judge.h"
#include "policy/checker/tree.h"
#include "policy/checker/value.h"

struct judge;

/* How a command ends, where that is certain. */
enum shell_outcome { OUTCOME_EITHER, OUTCOME_TRUE, OUTCOME_FALSE };

/* One command, after expansion. */
struct call {
    const char *name; /* of the program: no folder, and on Windows lower case with no ".exe" */
    const char *const *words; /* values; the first is the name as it was written */
    size_t count;
    const struct node *node; /* NULL when a wrapper starts it */
    const struct rule *rule; /* set by rules_judge() */
    enum shell_outcome outcome;
};

struct dialect {
    bool windows; /* backslashes and drives in paths; names in any letter case */
    /* `text` ends in a NUL and may hold marks, which are ordinary letters to a parser. It starts
     * `depth` levels deep, and may go to TREE_MAX_DEPTH. */
    struct parse (*parse)(struct arena *arena, const char *text, unsigned depth);
    /* Adds the word's values to `fields`: any number of them, or with `whole` exactly one. */
    void (*expand)(struct judge *judge, const struct word *word, bool whole,
                   struct strings *fields);
    /* Judges a command that the shell itself has. False leaves it to the rules for programs. */
    bool (*builtin)(struct judge *judge, struct call *call);
    /* Evaluates NODE_TEST, NODE_ARITHMETIC and NODE_OWN. */
    enum shell_outcome (*evaluate)(struct judge *judge, struct node *node);
};

/* Why a value is not what it seems: "OUTPUT is not set". */
struct cause {
    const char *value;
    const char *reason;
};

/* A variable. Once made, it never moves. */
struct symbol {
    const char *key;
    const struct binding *value;
};

struct shell_change {
    struct symbol *slot;
    const struct binding *binding;
};

struct shell_changes {
    VECTOR(struct shell_change);
};

/* One combination of the variables that a node reads and that have several possible values. */
struct choice {
    unsigned number;
    unsigned total;
    unsigned count;
    struct {
        const struct symbol *slot;
        unsigned stride;
    } varied[5];
};

struct judge {
    struct arena *arena;
    const struct judge_context *context;
    struct verdict *verdict;
    const struct dialect *dialect;

    unsigned depth;
    size_t budget; /* work that is left */
    bool gave_up;
    unsigned disk_visits;
    /* Where the disk does not show what the command will find: it has moved or linked something
     * there, or it runs on another machine. */
    struct strings unseen;

    struct map variables; /* of struct symbol */
    struct shell_changes journal;
    unsigned shell_level;  /* how many shells were started on the way here */
    unsigned oldest_level; /* variables from before this one are out of sight */
    struct choice *choice;
    VECTOR(struct cause) causes;
    VECTOR(struct node *) functions;
    struct shell_changes *locals; /* what the running function puts back when it ends */

    /* Code that cannot be reached is judged too, but nothing in it counts as unset. */
    bool unreachable;
    bool jumped;   /* a break, continue or return was met */
    bool repeated; /* this command's name is in the verdict already */

    const char *input;     /* a value, or NULL if nothing is piped in */
    struct buffer *output; /* NULL if nothing reads it */
    bool printed;          /* this command's output is accounted for */
    struct map files;      /* the content of those that the command itself wrote */

    const char *program; /* the subject of messages */
    struct map reported;
    struct map listed;
    struct report_group *group; /* the finding that further targets may join */
};

/* Counts work against the budget. False once it is spent: stop, and the verdict says so. */
bool judge_spend(struct judge *judge, size_t work);
/* One level deeper, if the limits allow; then judge_leave() is due. */
bool judge_enter(struct judge *judge);
void judge_leave(struct judge *judge);
const struct dialect *judge_dialect(enum shell_kind shell);
