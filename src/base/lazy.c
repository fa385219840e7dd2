#include "base/lazy.h"

#include <dlfcn.h>
#include <string.h>

bool lazy_load(const char *library, const struct lazy_symbol *symbols, size_t count,
               struct error *error)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return error_set(error, "%s; install the package that holds it", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(handle, symbols[i].name);
        if (!address)
            return error_set(error, "%s lacks %s; upgrade it", library, symbols[i].name);
        memcpy(symbols[i].slot, &address, sizeof address);
    }
    return true;
}
