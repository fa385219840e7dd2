/* An engine's images. Docker's and Podman's own records start with one of these. */
#pragma once

#include "runtimes/image/docker_config.h"

/* On every image that qodersbx makes: "default", "project", "host" or "imported". */
#define IMAGE_STORE_LABEL "qodersbx.image"

/* A file to fetch from an image. */
struct image_store_file {
    const char *path;
    struct buffer tar; /* stays empty if the image has no such file */
};

struct image_store_build {
    const char *tag;
    const char *kind;
    int context; /* a tar that holds RECIPE_FILE; all the images that this names are here */
    const struct strings *writable; /* for process_find() */
};

struct image_store {
    const char *engine;  /* "docker" or "podman" */
    bool uses_frontends; /* it obeys a recipe's "# syntax=" */

    /* The engine's own files of logins, which come before Docker's. May be NULL. */
    struct strings (*login_files)(struct arena *arena);
    /* Sets `found` to an object with Id, Architecture and Config, or NULL for a missing image. */
    bool (*inspect)(struct image_store *store, struct arena *arena, const char *reference,
                    const struct json **found, struct error *error);
    /* With `fails_fast`, gives up early on a registry that does not answer. */
    bool (*pull)(struct image_store *store, const char *reference,
                 const struct registry_login *login, bool fails_fast, struct error *error);
    /* Whether a registry soon says that it has the image. Pulls nothing. */
    bool (*can_pull)(struct image_store *store, const char *reference);
    /* These two read a plain tar file from its start, and leave no image on a failure. */
    bool (*build)(struct image_store *store, const struct image_store_build *build,
                  struct error *error);
    bool (*import)(struct image_store *store, const char *tag, const char *kind, int root,
                   struct error *error);
    /* Those with IMAGE_STORE_LABEL: objects with Id, RepoTags or Names, Labels, Created and Size.
     */
    const struct json *(*list)(struct image_store *store, struct arena *arena, struct error *error);
    bool (*fetch)(struct image_store *store, const char *id, struct image_store_file *files,
                  size_t count, struct error *error);
    /* Takes one name from an image, and with the last one the image. Never by force. */
    bool (*remove)(struct image_store *store, const char *reference, struct error *error);
    /* Everyone's, stopped ones too: objects with Names, ImageID, State, Labels and Created. */
    const struct json *(*list_containers)(struct image_store *store, struct arena *arena,
                                          struct error *error);
    bool (*remove_container)(struct image_store *store, const char *name, struct error *error);
    /* The network that sandboxes share: its name if it exists. Both NULL if they need none. */
    const char *(*find_network)(struct image_store *store);
    bool (*remove_network)(struct image_store *store, struct error *error);
    void (*close)(struct image_store *store); /* may be NULL */
};

/* Where facts about images are cached. The name holds the version of their formats. */
const char *image_store_cache_folder(struct arena *arena);
/* A name for a container that is made only to be read. */
const char *image_store_reader_name(struct arena *arena);
