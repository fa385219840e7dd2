/* A layer is what one source says: a file, the flags or the environment. Its values are checked. */
#pragma once

#include "policy/settings/keys.h"
#include "policy/settings/settings.h"

enum { LAYER_MAX_PATHS = 2000 }; /* in one list; each costs every run some system calls */

/* Low to high. */
enum layer_rank {
    RANK_DEFAULT,
    RANK_MANAGED, /* the policy's defaults */
    RANK_USER,
    RANK_PROJECT,
    RANK_LOCAL,
    RANK_GIVEN, /* --settings */
    RANK_FLAGS,
    RANK_ENVIRONMENT,
};

struct value {
    bool is_set;
    const char *origin;
    const char *spelling; /* the key and line in a file, for messages */
    unsigned line;
    const char *text;
    uint64_t number; /* a switch, a choice's index or an amount */
    struct setting_list items;
    /* Set by the merge. */
    enum layer_rank rank;
    bool is_untrusted;
    size_t file_count; /* the first items of a replacing list come from one file, of this rank */
    enum layer_rank file_rank;
};

struct layer {
    const char *origin;
    enum layer_rank rank;
    struct value values[KEY_COUNT];
    const struct json *document;     /* of a file */
    const char *withheld[KEY_COUNT]; /* as spelled, each key whose variables wait for trust */
    bool has_unknown_key;            /* that was meant for us, and got a warning */
};

struct layer_list {
    VECTOR(struct layer *);
};

struct layer *layer_new(struct arena *arena, enum layer_rank rank, const char *origin);
/* Sets a single value, or adds to a list. The error names neither the key nor the origin. */
bool layer_put(struct arena *arena, struct layer *layer, enum key_id id, const char *text,
               const char *origin, struct error *error);
/* The same for a value that is in no layer. */
bool layer_put_value(struct arena *arena, const struct key *key, struct value *value,
                     const char *text, const char *origin, struct error *error);
/* A copy that shares no list with the original. */
struct layer *layer_copy(struct arena *arena, const struct layer *layer);
/* For strings_search(). */
struct strings layer_sorted_values(struct arena *arena, const struct setting_list *list);
void layer_add_items(struct arena *arena, struct setting_list *list,
                     const struct setting_list *more);
/* "true" or "false" for those words, 1 and 0; else NULL. */
const char *layer_switch_word(struct arena *arena, const char *text);
/* "N" or "HOST:N". */
bool layer_read_port_pair(const char *text, struct port_pair *port);
