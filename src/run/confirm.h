/* A question for the person at the terminal. */
#pragma once

enum confirm_answer { CONFIRM_YES, CONFIRM_NO, CONFIRM_NO_TERMINAL };

/* Shows the facts, then asks. Takes nothing from a standard input that is no terminal. */
enum confirm_answer confirm_ask(const char *facts, const char *question);
