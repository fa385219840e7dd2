/* Bash and Zsh: expansion, conditions and builtins. */
#pragma once

#include "policy/checker/evaluation.h"

/* Shell options are kept as variables, so that subshells and branches treat them right. */
#define BASH_NO_UNSET "-u"
#define BASH_NO_GLOB "-f"

extern const struct dialect bash_dialect;
extern const struct dialect bash_zsh_dialect;

/* expand.c */
void expand_word(struct judge *judge, const struct word *word, bool whole, struct strings *fields);
/* One value, in which what is not quoted may be a wildcard. */
const char *expand_pattern(struct judge *judge, const struct word *word);

/* braces.c */
bool braces_are_in(const struct part *part);
/* Calls `each` with every word that the braces stand for. */
void braces_expand(struct judge *judge, const struct part *parts,
                   void (*each)(void *data, const struct part *parts), void *data);

/* parameter.c */
struct parameter {
    struct strings items;
    char list;                   /* '@' or '*' for a whole array, else NUL */
    const struct word *fallback; /* stands in for the items */
    const char *reason;
};

struct parameter parameter_expand(struct judge *judge, const struct part *part);

/* arithmetic.c */
/* The result in digits, or MARK_NUMBER. */
const char *arithmetic_evaluate(struct judge *judge, const char *expression);
/* Whether it is a plain variable name. Anything else may hide a command, and is reported. */
bool arithmetic_check_name(struct judge *judge, const char *name);

/* condition.c */
enum shell_outcome condition_evaluate(struct judge *judge, struct node *node);
void condition_test(struct judge *judge, struct call *call);

/* builtins.c */
bool builtins_judge(struct judge *judge, struct call *call);

/* setters.c: the builtins that set variables */
void setters_declare(struct judge *judge, struct call *call);
void setters_unset(struct judge *judge, struct call *call);
void setters_set(struct judge *judge, struct call *call);
void setters_shift(struct judge *judge, struct call *call);
void setters_read(struct judge *judge, struct call *call);
void setters_getopts(struct judge *judge, struct call *call);
void setters_let(struct judge *judge, struct call *call);
