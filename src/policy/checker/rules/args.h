/* Reads a command's words as getopt_long() would: clusters, attached values and abbreviations. */
#pragma once

#include "policy/checker/evaluation.h"

struct argument {
    const char *name; /* "-o", or a long one as it was spelled */
    const char *value;
};

struct args {
    VECTOR(struct argument) options;
    struct strings operands;
    bool has_dashes;
    size_t before_dashes;  /* how many operands stand before "--" */
    struct strings unsure; /* words that may turn out to hold options */
};

/* `valued` lists the options that take a value; "-i=" takes one only if it is attached.
 * Options end at the first operand. */
struct args args_parse_leading(struct judge *judge, const struct call *call, const char *valued);
/* Parses by the call's rule, and reports what its lists of options say. */
struct args args_read(struct judge *judge, const struct call *call);

/* A long option matches those in the list that it abbreviates. */
bool args_is(const struct argument *option, const char *list);
bool args_has(const struct args *args, const char *list);
/* Whether any word after the name is in the list, be it an option or not. */
bool args_has_word(const struct call *call, const char *list);
/* The value of the last of them, or NULL. */
const char *args_value(const struct args *args, const char *list);
/* The first option that is not in the list, or NULL. */
const char *args_other(const struct args *args, const char *list);
/* The operand at `index`, or "". */
const char *args_operand(const struct args *args, size_t index);
/* Reports it if what is not known of the word could be an option. */
void args_check_word(struct judge *judge, const char *word);
void args_check_unsure(struct judge *judge, const struct args *args);
