/* Walks a tree of any shell as that shell would, running nothing. */
#pragma once

#include "policy/checker/evaluation.h"

/* What a child process cannot change in its parent. */
struct isolation {
    size_t mark;
    const struct dialect *dialect;
    struct shell_changes *locals;
    unsigned shell_level;
    unsigned oldest_level;
    bool unreachable;
    bool jumped;
};

struct isolation eval_isolate(struct judge *judge);
void eval_release(struct judge *judge, const struct isolation *isolation);

/* NULL does nothing. */
enum shell_outcome eval_node(struct judge *judge, struct node *node);
/* What the node prints, as a value, given `input`. In a Unix shell it runs in a subshell. */
const char *eval_capture(struct judge *judge, struct node *node, const char *input);
/* Runs a function's body with these arguments. */
void eval_function(struct judge *judge, struct node *body, struct strings arguments);
/* The values of a list of words. */
struct strings eval_words(struct judge *judge, const struct word *words);
const char *eval_word(struct judge *judge, const struct word *word);
/* Parses a value and runs it in this shell, as `eval` does. Reports a download or unknown text. */
void eval_text(struct judge *judge, const char *script);
/* The same in a new shell, which sees only exported variables. `arguments` may be NULL; the first
 * is the script's name. */
void eval_shell(struct judge *judge, enum shell_kind shell, const char *script,
                const struct strings *arguments);
/* The end of a shell: judges its traps, and the functions that nothing called. */
void eval_finish(struct judge *judge, size_t first_function);
