/* Binds a command's arguments to its parameters as PowerShell does: by any start of a name, or by
 * position. */
#pragma once

#include "policy/checker/evaluation.h"

struct ps_argument {
    const char *name;  /* in lower case and in full, where it is known; "" for a spare value */
    const char *value; /* "True" for a switch */
};

struct ps_call {
    struct judge *judge;
    const char *name;
    VECTOR(struct ps_argument) arguments;
};

/* `parameters` lists those that take a value. The ones before a "|" are also bound by position, in
 * that order. Any other name is a switch, so its value would count as one more operand. */
struct ps_call ps_bind(struct judge *judge, const char *parameters, const char *const *words,
                       size_t count);
/* NULL if it was not given. */
const char *ps_bind_value(const struct ps_call *call, const char *name);
bool ps_bind_switch(const struct ps_call *call, const char *name);
/* The words as a program gets them. */
struct strings ps_bind_flatten(struct arena *arena, const struct call *call, bool bare_blocks);
