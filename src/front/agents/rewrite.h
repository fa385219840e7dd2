/* The answer to an agent's hook: its shell command, rewritten to run in the warm sandbox. */
#pragma once

#include "formats/json.h"
#include "front/agents/hook_protocol.h"
#include "policy/settings/settings.h"

/* Checks the request. `*command` is NULL if it is about a tool that runs none. */
bool rewrite_read(const struct hook_protocol *protocol, const struct json *request,
                  const char **command, struct error *error);
/* NULL on an error. Takes the tool's input out of `request`. */
struct json *rewrite_answer(struct arena *arena, const struct hook_protocol *protocol,
                            const struct settings *settings, struct json *request,
                            const char *command, struct error *error);
/* One word, for whichever of sh, Bash, Zsh and fish the agent uses. */
const char *rewrite_quote(struct arena *arena, const char *word);
