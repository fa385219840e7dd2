/* What qodersbx has left in an engine, for du, prune and `image remove`. */
#pragma once

#include "front/disk/stored.h"
#include "policy/settings/settings.h"
#include "runtimes/image/image_store.h"

/* One name of an image that has our label. */
struct held_image {
    const char *id;
    const char *name;      /* as it is shown */
    const char *reference; /* as the engine knows it */
    const char *kind;
    uint64_t size;
    time_t last_used;
    /* The label is not enough: an image that is built on one of ours inherits it. */
    bool is_ours;
    bool is_orphan; /* a project's, and every workspace that used it is gone */
    bool is_in_use; /* a container of anyone's is made from it */
};

struct holdings {
    struct image_store *store;
    VECTOR(struct held_image) images;
    struct strings leftovers; /* containers of ours that ended long ago, as in a power cut */
    const char *network;      /* ours, or NULL */
    bool has_sandboxes;       /* other containers of ours */
    time_t last_used;         /* any engine, by a workspace that is not gone */
};

struct holdings_list {
    VECTOR(struct holdings);
};

bool holdings_read(struct arena *arena, struct image_store *store,
                   const struct stored_workspaces *workspaces, struct holdings *holdings,
                   struct error *error);
/* A sandbox's container goes a moment after the sandbox. Reads again, for a short while, until
 * none is left. On a failure it holds nothing. */
bool holdings_settle(struct arena *arena, const struct stored_workspaces *workspaces,
                     struct holdings *holdings, struct error *error);
/* Of every engine that is here. One that fails gets a warning. */
struct holdings_list holdings_read_all(struct arena *arena, const struct settings *settings,
                                       const struct stored_workspaces *workspaces);
void holdings_close_all(struct holdings_list *list);
/* Without the host that Podman puts before the names that we give. */
const char *holdings_plain_name(const char *name);
