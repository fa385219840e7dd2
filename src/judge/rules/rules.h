/* What programs do with their arguments, whichever shell starts them. */
#pragma once

#include "judge/state.h"

/* Names and options are lists for value_listed(), which keeps the tables nearly free to load. */
struct rule {
    const char *names;
    void (*judge)(struct judge *judge, struct call *call);
    const char *valued; /* options that take a value */
    const char *unsafe; /* options with which it is not read-only */
    const char *writes; /* options whose value is a file that it overwrites */
};

/* Finds the program's rule and applies it. With none, the command is unknown. */
void rules_judge(struct judge *judge, struct call *call);
