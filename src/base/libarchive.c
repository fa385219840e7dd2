#include "base/libarchive.h"

#include "base/lazy.h"

struct libarchive libarchive;

bool libarchive_load(struct error *error)
{
#define X(name) {"archive_" #name, &libarchive.name},
    static const struct lazy_symbol symbols[] = {LIBARCHIVE_FUNCTIONS(X)};
#undef X
    static bool loaded;
    if (!loaded)
        loaded = lazy_load("libarchive.so.13", symbols, COUNT_OF(symbols), error);
    return loaded;
}
