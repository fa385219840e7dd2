/* The keys, in the key process, and their way into a request. */
#pragma once

#include "formats/http.h"
#include "formats/screen.h"
#include "policy/settings/key_grant.h"

#include <pthread.h>

struct held_key {
    struct key_grant grant;
    VECTOR(struct key_host) hosts;
    const char *stand_in;
    /* A command's value may expire, so it is asked for again. */
    pthread_mutex_t *lock;
    struct arena values; /* the earlier ones too, which connections may still use */
    const char *value;
    uint64_t read_at_ms;
    struct error failure; /* of the last try, if `value` is NULL */
};

struct keyring {
    VECTOR(struct held_key);
    const struct settings *settings;
};

/* A key that is missing is left out, with a notice, unless it was asked for in this very run. */
bool keyring_fill(struct arena *arena, const struct settings *settings, struct keyring *keyring,
                  struct strings *notices, struct error *error);
/* Whether a key may be sent there; with `is_plain`, over plain HTTP. */
bool keyring_is_for(const struct held_key *key, const struct domain *target, bool is_plain);
/* NULL on an error. */
const char *keyring_value(const struct keyring *keyring, struct held_key *key, struct error *error);
/* Whether a header holds the stand-in, as it is or inside Basic. */
bool keyring_is_named(struct arena *arena, const struct held_key *key,
                      const struct http_head *head);
void keyring_put_in(struct arena *arena, const struct held_key *key, const char *value,
                    struct http_head *head);
