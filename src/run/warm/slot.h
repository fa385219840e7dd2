/* A keeper's place in the user's private socket folder:
 *
 *   SLOT.sock      where it listens
 *   SLOT.backend   a link whose text names its backend, so that a call need not detect one
 *   locks          one byte for each slot, locked while a keeper starts or clears its place
 */
#pragma once

#include "base/error.h"
#include "base/memory.h"

struct slot {
    struct arena *arena;
    int folder;
    const char *name;
};

/* The folder alone, created if need be; -1 on an error. */
int slot_open_folder(struct arena *arena, struct error *error);
/* NULL if no keeper has the slot. */
const char *slot_backend(const struct slot *slot);
/* Each of these returns a descriptor, or -1 with errno set. */
int slot_connect(const struct slot *slot);
int slot_lock(const struct slot *slot, bool wait);
/* Takes the place of whoever had it. Needs the lock. */
int slot_listen(const struct slot *slot, const char *backend);
/* Removes the slot's files, unless a keeper has it or is about to. */
void slot_clear(const struct slot *slot);
