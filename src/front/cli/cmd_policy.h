/* What plan and doctor say of the managed policy. */
#pragma once

#include "formats/json.h"
#include "policy/settings/settings.h"

/* Each file and what it requires; the rules are only counted unless `in_full`. */
void cmd_policy_print(struct arena *arena, const struct settings *settings, bool in_full);
/* A list with an object for each file. */
struct json *cmd_policy_json(struct arena *arena, const struct settings *settings);
