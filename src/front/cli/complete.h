/* `qodersbx --complete WORD...`, which the scripts in config/completions call, so that they cannot
 * fall behind the tables. The words follow "qodersbx", and the last is the one being typed.
 *
 * The first line of the answer is "words", with one candidate on each further line, or "files", or
 * "command N" if the words from the Nth on are a command for the shell to complete.
 */
#pragma once

#include "base/memory.h"

void complete_print(struct arena *arena, char **words);
