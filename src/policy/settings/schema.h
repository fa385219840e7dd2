/* The JSON Schema of a settings file. config/settings.schema.json is `qodersbx --schema`. */
#pragma once

#include "formats/json.h"

struct json *schema_build(struct arena *arena);
/* The same for a file of the managed policy. */
struct json *schema_build_policy(struct arena *arena);
