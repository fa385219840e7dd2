/* The mounts of our own namespace, those that later ones hide included. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

struct mount_table_entry {
    const char *point;
    const char *type;
};

struct mount_table {
    VECTOR(struct mount_table_entry);
};

bool mount_table_read(struct arena *arena, struct mount_table *table, struct error *error);
