/* A container of LXD or Incus, through its client: lxc or incus. */
#pragma once

#include "formats/json.h"
#include "policy/settings/settings.h"

struct lxd_client {
    const char *product; /* "LXD" or "Incus" */
    const char *program;
    const char *name;            /* the container's; a copy, since a remover wipes the arguments */
    const struct json *instance; /* as it was listed; NULL if there is no such container */
};

struct lxd_clients {
    VECTOR(struct lxd_client);
};

/* Those that are installed and have a daemon on this machine. Asks none. */
struct lxd_clients lxd_client_find_all(struct arena *arena, const struct settings *settings,
                                       const char *name);
/* Sets `instance`. */
bool lxd_client_look_up(struct arena *arena, struct lxd_client *client, struct error *error);
/* The container's name on a command line. The user's default remote may be another machine. */
const char *lxd_client_operand(struct arena *arena, const struct lxd_client *client);
/* `devices` is an object of them, by name. */
bool lxd_client_add_devices(const struct lxd_client *client, struct json *devices,
                            struct error *error);
/* Removes those whose names start with `prefix`, if there are any. */
bool lxd_client_remove_devices(const struct lxd_client *client, const char *prefix,
                               struct error *error);

/* What one of the container's ids is on the host; -1 if it has no such id. */
int64_t lxd_client_host_id(const struct lxd_client *client, bool is_user, uint32_t id);
