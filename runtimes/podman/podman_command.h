/* The podman command. */
#pragma once

#include "policy/settings/settings.h"
#include "runtimes/image/build_log.h"

enum { PODMAN_TIMEOUT_MS = 30 * 1000 };

struct podman_command {
    const char *program;
    struct strings environment; /* ours, with a PATH that leads nowhere a sandbox can write */
};

struct podman_call {
    const char *const *words; /* after "podman" */
    const int *input;
    struct buffer *output;
    /* For a long job: takes both outputs. Such a job is stopped if we die. */
    struct build_log *log;
    unsigned timeout_ms; /* how long it may be silent; PODMAN_COMMAND_PATIENCE_MS if 0 */
    /* Until it has printed these words it gets the shorter time, and no second try. */
    const char *first_words;
    unsigned first_timeout_ms;
};

#define PODMAN_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `streams` become its 0, 1 and 2. Returns its id, or -1. */
pid_t podman_command_start(const struct podman_command *command, const char *const *words,
                           const int streams[3], struct error *error);
/* True if it ended with status 0. Otherwise the error holds its message. */
bool podman_command_run(const struct podman_command *command, const struct podman_call *call,
                        struct error *error);
/* What a short call printed, or NULL. */
const char *podman_command_ask(const struct podman_command *command, struct arena *arena,
                               const char *const *words, struct error *error);
/* With its anonymous volumes. A container that is not there is no failure. */
bool podman_command_remove_container(const struct podman_command *command, const char *name);
