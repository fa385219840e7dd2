/* Simple commands: from words to the function, builtin or program that they name. */
#pragma once

#include "policy/checker/evaluation.h"

enum shell_outcome simple_command_evaluate(struct judge *judge, struct node *node);
void simple_command_assign(struct judge *judge, const struct assignment *assignment);
/* An argument vector that a wrapper starts as a program; it is listed in the verdict. */
void simple_command_start(struct judge *judge, const char *const *words, size_t count);
/* The same, but it may name a builtin, whose changes last. */
enum shell_outcome simple_command_start_builtin(struct judge *judge, const char *const *words,
                                                size_t count);
/* Lists what a compound command is redirected to as a line of its own, which no list will hold by
 * chance. */
void simple_command_list_redirections(struct judge *judge, const struct strings *shown);
