#include "base/libmicrohttpd.h"

#include "base/lazy.h"

struct libmicrohttpd mhd;

bool libmicrohttpd_load(struct error *error)
{
#define X(name) {"MHD_" #name, &mhd.name},
    static const struct lazy_symbol symbols[] = {LIBMICROHTTPD_FUNCTIONS(X)};
#undef X
    return lazy_load("libmicrohttpd.so.12", symbols, COUNT_OF(symbols), error);
}
