/* An agent's own rules for commands. Behind the hook it holds them against the rewritten command,
 * which none matches, so the hook holds them against the model's. */
#pragma once

#include "front/agents/hook_check.h"

struct permission {
    enum rule_action action; /* ACTION_NONE leaves it to the agent's mode */
    const char *reason;
};

/* `request` is the hook's. */
struct permission permissions_decide(struct arena *arena, const struct hook_protocol *protocol,
                                     const struct settings *settings, const struct json *request,
                                     const char *command);
/* Adds a rule for the commands that start with these words. */
void permissions_add_prefix(struct hook_check *check, struct agent_rule rule);
/* Adds the rules of the form "Bash(git push:*)" in the files' "permissions". */
void permissions_add_files(struct hook_check *check, const struct agent_files *files);
