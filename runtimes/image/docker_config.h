/* The user's ~/.docker/config.json: proxies for builds, and logins for registries. */
#pragma once

#include "formats/json.h"

/* Of a file in that folder. */
const char *docker_config_path(struct arena *arena, const char *name);
/* NULL if it is missing, and after a line if it cannot be read. */
const struct json *docker_config_read(struct arena *arena, const char *path);
/* A build's proxy variables as NAME=VALUE: the configuration's, else our own. `daemon` is the
 * address by which the configuration may choose them, or NULL. */
struct strings docker_config_proxies(struct arena *arena, const char *daemon);

/* registry_login.c */
struct registry_login {
    const char *server;   /* as the configuration names it */
    const char *user;     /* NULL if there is no login, or only a token */
    const char *password; /* goes with `user` */
    const char *token;    /* an identity token, or NULL */
    bool is_from_helper;
};

/* The login for an image's registry, from the first of `files` that has one, or from the helper
 * that it names. No helper is taken from the `writable` folders. */
bool registry_login_find(struct arena *arena, const char *reference, const struct strings *files,
                         const struct strings *writable, struct registry_login *login,
                         struct error *error);
