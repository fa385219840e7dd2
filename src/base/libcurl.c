#include "base/libcurl.h"

#include "base/lazy.h"

struct libcurl libcurl;

bool libcurl_load(struct error *error)
{
#define X(name) {"curl_" #name, &libcurl.name},
    static const struct lazy_symbol symbols[] = {LIBCURL_FUNCTIONS(X)};
#undef X
    static bool loaded;
    if (!loaded)
        loaded = lazy_load("libcurl.so.4", symbols, COUNT_OF(symbols), error);
    return loaded;
}
