/* What the gate tells of a command: to the user, to the reviewing model and to the audit log. All
 * that comes from here is redacted. */
#pragma once

#include "gate/gate.h"

const char *account_redact(struct arena *arena, const struct settings *settings, const char *text);
/* As it was given: the script, or the quoted words. */
const char *account_command(struct arena *arena, const struct gate_request *request);
/* What the findings of one class say. */
struct strings account_effects(struct arena *arena, const struct settings *settings,
                               const struct verdict *verdict, enum command_class class);
/* Each command that would run, after expansion. */
struct strings account_expansion(struct arena *arena, const struct settings *settings,
                                 const struct verdict *verdict);
/* An audit record that lacks only its decision and its status. */
struct json *account_record(struct arena *arena, const struct gate_request *request,
                            const struct verdict *verdict);
