/* CMD's parser. CMD puts in %VARIABLES% before it reads a line, so a value may hold operators: such
 * a line is parsed once to find its end, and again when its turn comes. A word is one text that
 * keeps its quotes, since each program reads them in its own way. */
#pragma once

#include "policy/checker/tree.h"

/* The `operation` of a NODE_OWN. */
enum cmd_node {
    CMD_LINE = 1,  /* `name` is the source of a line that holds a %, and the child its tree */
    CMD_CONDITION, /* of an "if": a variable's name, two words to compare, or no words */
    CMD_FOR,       /* `name` is the variable; `words` are the switches, the options and the set */
};

struct parse cmd_parse(struct arena *arena, const char *text, unsigned depth);
/* For a line whose variables have been put in. */
struct parse cmd_parse_expanded(struct arena *arena, const char *text, unsigned depth);
