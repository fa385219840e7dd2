/* Libraries that are loaded on first use: loading libcurl and libarchive takes longer than
 * starting a native sandbox. */
#pragma once

#include "base/error.h"

struct lazy_symbol {
    const char *name;
    void *slot; /* the address of a function pointer */
};

bool lazy_load(const char *library, const struct lazy_symbol *symbols, size_t count,
               struct error *error);
