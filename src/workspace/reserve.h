/* A little disk space that is held back, so that undo can save and journal on a full disk. */
#pragma once

#include "workspace/store.h"

/* Holds it back, if the disk has plenty. */
void reserve_reserve(const struct store *store);
/* False if there was none to give up. */
bool reserve_release(const struct store *store);

static inline bool reserve_is_lacking(const struct error *error)
{
    return error->code == ENOSPC || error->code == EDQUOT;
}
