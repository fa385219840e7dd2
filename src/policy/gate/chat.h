/* A client for a chat-completions API. */
#pragma once

#include "formats/json.h"
#include "policy/settings/settings.h"

/* Makes sense of the model's reply; false has the question asked again. */
typedef bool chat_reader(struct arena *arena, const char *reply, void *result, struct error *error);

/* Asks for a JSON object. Each try has 10 seconds, and three retries follow a failure that may
 * pass, after as long as the server asks for, up to 30 seconds in all. */
bool chat_ask(struct arena *arena, const struct review_settings *api, const char *instructions,
              const char *question, chat_reader *reader, void *result, struct error *error);
