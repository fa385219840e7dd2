/* A question for the person at the terminal. */
#pragma once

#include "run/run.h"

/* Shows the facts, then asks. Takes nothing from a standard input that is no terminal. */
enum run_answer question_ask(const char *facts, const char *question);
