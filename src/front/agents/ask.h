/* What only an agent's own program, or its shell, can tell. They run in "/", and call no model. */
#pragma once

#include "front/agents/hook_check.h"

struct agent_question {
    const char *const *arguments; /* after the program; ends in NULL */
    const char *input;            /* lines of JSON */
    const char *id; /* the string by which the answer is known, as it is written in JSON */
};

/* NULL on an error. */
const struct json *ask_agent(struct hook_check *check, const struct agent_question *question,
                             struct error *error);
/* Fails the check if the shell that starts the hooks prints anything: the agent then drops the
 * answer. Node gives it a socket as input, upon which Bash may read ~/.bashrc. */
void ask_shell(struct hook_check *check, const char *shell, bool on_socket);
