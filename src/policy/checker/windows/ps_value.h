/* PowerShell's values. Each is one string of value.h, shaped by the signs of ps_tree.h; $null is
 * empty, and a file is its path. */
#pragma once

#include "policy/checker/evaluation.h"
#include "policy/checker/windows/ps_tree.h"

struct strings ps_value_items(struct arena *arena, const char *value);
/* As it reads inside a string. */
const char *ps_value_text(struct arena *arena, const char *value);
const char *ps_value_from_lines(struct arena *arena, const char *lines);
void ps_value_print(struct judge *judge, const char *value);
/* A hash table's keys and values in turn; none for any other value. */
struct strings ps_value_entries(struct arena *arena, const char *value);

const char *ps_value_read(struct judge *judge, const char *variable);
void ps_value_write(struct judge *judge, const char *variable, const char *value);

/* Runs a script block with `subject` in $_. Any other value is unknown code. */
void ps_value_run(struct judge *judge, const char *block, const char *subject,
                  struct strings arguments);
/* Runs the script blocks among a value's items, as whatever is handed them may; they become
 * unknown. */
const char *ps_value_run_blocks(struct judge *judge, const char *value, const char *subject);

/* The text with `old` replaced, where no pattern or letter case leaves the result in doubt. */
const char *ps_value_replace(struct judge *judge, const char *text, const char *old,
                             const char *new);

/* ps_expression.c */
const char *ps_expression_value(struct judge *judge, const struct part *part);
/* What a statement gives. */
const char *ps_expression_result(struct judge *judge, struct node *statement);
const char *ps_expression_operate(struct judge *judge, const char *left, const char *name,
                                  const char *right);
void ps_expression_assign(struct judge *judge, const struct part *target, const char *value);

/* ps_member.c: `name` is in lower case, and a static member's starts with "[type]::". */
const char *ps_member_property(struct judge *judge, const char *owner, const char *name);
/* `is_text` says that the owner is certainly no file. */
const char *ps_member_call(struct judge *judge, const char *owner, bool is_text, const char *name,
                           const struct strings *arguments);
/* Whether making a value of that type has no effect. */
bool ps_member_is_plain_type(const char *type);
