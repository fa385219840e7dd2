/* A look into a short program in Python, JavaScript, Perl, Ruby, PHP or the like, for the calls
 * that delete, overwrite or start something. It can only add findings: no program is safe. */
#pragma once

#include "policy/checker/evaluation.h"

void code_judge(struct judge *judge, const char *interpreter, const char *code);
