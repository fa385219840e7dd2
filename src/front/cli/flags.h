/* The words of a command line, as options. A flag either sets a key, or is one of those below. */
#pragma once

#include "front/cli/options.h"
#include "policy/settings/keys.h"

enum flag_id {
    /* Below these, a flag's id is its key's. */
    FLAG_WORKSPACE = KEY_COUNT,
    FLAG_SETTINGS,
    FLAG_SCRIPT,
    FLAG_YES,
    FLAG_ESCALATE,
    FLAG_ENFORCE,
    FLAG_DRY_RUN,
    FLAG_QUIET,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_COUNT,
};

/* Has neither `flag` nor `letter` where a key has no flag. */
const struct key *flags_get(unsigned id);

struct flag_reader {
    char **next;
    const struct own_option *own;
    const char *letters; /* the rest of a group such as -sq */
};

struct flag_found {
    const struct own_option *own; /* if NULL, `id` says which */
    unsigned id;
    const char *value;
};

bool flags_at_option(const struct flag_reader *reader);
bool flags_take(struct arena *arena, struct flag_reader *reader, struct flag_found *found,
                struct error *error);
