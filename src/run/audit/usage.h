/* What a command has used and was refused, gathered from its events for its record. */
#pragma once

#include "base/event.h"
#include "formats/json.h"

/* A zeroed one is ready. */
struct usage {
    struct arena arena;
    struct json *lists; /* "withheld", "reached" and "keys", where they have an entry */
    size_t count;
};

/* Takes any event, with its target redacted. */
void usage_note(struct usage *usage, const struct event *event);
/* Puts the lists into the facts, and starts anew. */
void usage_move(struct usage *usage, struct arena *arena, struct json *facts);
