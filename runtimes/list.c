#include "runtimes/runtime.h"

#define RUNTIME(name) extern const struct runtime runtime_##name;
#include "runtimes/runtimes.def"
#undef RUNTIME

const struct runtime *const runtime_list[] = {
#define RUNTIME(name) &runtime_##name,
#include "runtimes/runtimes.def"
#undef RUNTIME
    NULL,
};
