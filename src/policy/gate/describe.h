/* What the gate tells of a command: to the user, to the reviewing model and to the audit log. All
 * that comes from here is redacted. */
#pragma once

#include "formats/json.h"
#include "policy/gate/gate.h"

const char *describe_redact(struct arena *arena, const struct settings *settings, const char *text);
/* As it was given: the script, or the quoted words. */
const char *describe_command(struct arena *arena, const struct gate_request *request);
/* What the findings of one class say. */
struct strings describe_effects(struct arena *arena, const struct settings *settings,
                                const struct verdict *verdict, enum command_class class);
/* Each command that would run, after expansion. */
struct strings describe_expansion(struct arena *arena, const struct settings *settings,
                                  const struct verdict *verdict);
/* Adds the command and its class to the facts of a run. */
void describe_record(struct arena *arena, struct json *record, const struct gate_request *request,
                     const struct verdict *verdict);
