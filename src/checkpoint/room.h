/* A little disk space that is held back, so that undo can save and journal on a full disk. */
#pragma once

#include "checkpoint/store.h"

/* Holds it back, if the disk has plenty. */
void room_reserve(const struct store *store);
/* False if there was none to give up. */
bool room_release(const struct store *store);

static inline bool room_is_lacking(const struct error *error)
{
    return error->code == ENOSPC || error->code == EDQUOT;
}
