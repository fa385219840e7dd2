/* The processes under this one, on the host, where no namespace holds them together. */
#pragma once

#include "base/memory.h"

#include <sys/types.h>

struct process_ids {
    pid_t *items;
    size_t count;
    size_t capacity;
};

/* Those that still run, parents first, without the `spared` ones and what is under them. */
struct process_ids descendants_find(struct arena *arena, const struct process_ids *spared);
bool descendants_include(const struct process_ids *ids, pid_t process);
