#include "base/libssl.h"

#include "base/lazy.h"

struct libssl libssl;

bool libssl_load(struct error *error)
{
#define X(name) {#name, &libssl.name},
    static const struct lazy_symbol symbols[] = {LIBSSL_FUNCTIONS(X)};
#undef X
    return lazy_load("libssl.so.3", symbols, COUNT_OF(symbols), error);
}
