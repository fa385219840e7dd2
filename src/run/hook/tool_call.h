/* A request of an agent's hook. The agents differ only in a few names, so one reader serves all.
 * Nothing in it is trusted. */
#pragma once

#include "formats/json.h"

enum tool_moment { TOOL_OTHER, TOOL_SESSION_START, TOOL_BEFORE, TOOL_AFTER };

struct tool_call {
    enum tool_moment moment;
    const char *event;
    const char *tool;    /* "" if none is named */
    const char *command; /* NULL unless it is one of the shell tools, with a command */
    const char *folder;  /* absolute and clean, or NULL */
    const char *id;      /* ties the two moments together; NULL where the agent gives none */
    const char *output;  /* all text of the result */
    int status;          /* -1 if the agent does not say */
};

bool tool_call_read(struct arena *arena, const struct strings *shell_tools, const char *bytes,
                    size_t length, struct tool_call *call, struct error *error);
/* An answer with text for the model, or with `asks` for the user, who is to confirm the call. */
void tool_call_answer(const char *event, const char *text, bool asks, struct buffer *out);
