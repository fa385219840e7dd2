/* Simple commands: from words to the function, builtin or program that they name. */
#pragma once

#include "judge/state.h"

enum outcome command_evaluate(struct judge *judge, struct node *node);
void command_assign(struct judge *judge, const struct assignment *assignment);
/* An argument vector that a wrapper starts as a program; it is listed in the verdict. */
void command_start(struct judge *judge, const char *const *words, size_t count);
/* The same, but it may name a builtin, whose changes last. */
enum outcome command_start_builtin(struct judge *judge, const char *const *words, size_t count);
/* Lists what a compound command is redirected to as a line of its own, which no list will hold by
 * chance. */
void command_list_redirections(struct judge *judge, const struct strings *shown);
