/* The cluster, through kubectl, with the user's own configuration and logins. */
#pragma once

#include "formats/json.h"
#include "policy/settings/settings.h"

struct kubectl {
    struct strings words; /* the program, and the options that choose the place */
    struct strings environment;
};

/* False if it is not installed. */
bool kubectl_find(struct arena *arena, const struct settings *settings, struct kubectl *kubectl);
/* Starts it with these three streams. `words` end with NULL. */
pid_t kubectl_start(const struct kubectl *kubectl, const char *const *words, const int streams[3],
                    struct error *error);
/* What it prints, as JSON, or an empty object. NULL with its own words on an error. `input` may be
 * NULL. */
const struct json *kubectl_run(struct arena *arena, const struct kubectl *kubectl,
                               const char *const *words, const struct json *input,
                               struct error *error);

#define KUBECTL_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
