/* The podman command. */
#pragma once

#include "runtimes/image/transcript.h"
#include "settings/settings.h"

enum { TOOL_PATIENCE_MS = 30 * 1000 };

struct tool {
    const char *program;
    struct strings environment; /* ours, with a PATH that leads nowhere a sandbox can write */
};

struct tool_call {
    const char *const *words; /* after "podman" */
    const int *input;
    struct buffer *output;
    /* For a long job: takes both outputs. Such a job is stopped if we die. */
    struct transcript *transcript;
    unsigned patience_ms; /* how long it may be silent; TOOL_PATIENCE_MS if 0 */
    /* Until it has printed these words it gets the shorter time, and no second try. */
    const char *first_words;
    unsigned first_patience_ms;
};

#define TOOL_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct tool tool_make(struct arena *arena, const char *program, const struct settings *settings);
/* `streams` become its 0, 1 and 2. Returns its id, or -1. */
pid_t tool_start(const struct tool *tool, const char *const *words, const int streams[3],
                 struct error *error);
/* True if it ended with status 0. Otherwise the error holds its complaint. */
bool tool_run(const struct tool *tool, const struct tool_call *call, struct error *error);
/* With its anonymous volumes. A container that is not there is no failure. */
bool tool_remove_container(const struct tool *tool, const char *name);
