/* The workspace of each conversation behind a hook. It is fixed at the first command, since a model
 * can move its agent, or plant the marks by which a workspace is found. */
#pragma once

#include "front/agents/hook_protocol.h"

/* NULL if the conversation is new, or that folder is gone. */
const char *conversation_workspace(struct arena *arena, const struct hook_protocol *protocol,
                                   const char *id);
bool conversation_begin(struct arena *arena, const struct hook_protocol *protocol, const char *id,
                        const char *workspace, struct error *error);
