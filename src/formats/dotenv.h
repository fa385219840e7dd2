/* A dotenv file as people save it: NAME=VALUE lines, with comments, `export`, quotes and ${NAME}.
 * Nothing is run, and nothing is taken from our own environment. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/text.h"

enum { DOTENV_MAX_BYTES = 1024 * 1024 };

struct dotenv {
    struct strings names; /* each once, in the file's order */
    struct map values;    /* the last that each name got */
    struct map unknown;   /* the names whose value keeps a ${NAME} as written */
};

/* The error gives the line, and quotes nothing of the file. */
bool dotenv_parse(struct arena *arena, const char *bytes, size_t length, struct dotenv *file,
                  struct error *error);
