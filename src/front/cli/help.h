/* --help, from the tables of subcommands and flags. */
#pragma once

#include "front/cli/subcommand.h"

#include <stdio.h>

/* The forms of the command line. */
void help_usage(FILE *out);
void help_all(struct arena *arena);
void help_subcommand(struct arena *arena, const struct subcommand *subcommand);
