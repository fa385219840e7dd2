/* Making what a change wants, with its bytes, owners and attributes, before it takes its place. */
#pragma once

#include "workspace/apply.h"

bool staging_make(const struct apply_source *source, struct change *change, int parent,
                  const char *name, struct error *error);
/* A folder stays open to its owner. Notes a failure in the change; false only on a full disk. */
bool staging_set_attributes(int fd, struct change *change, mode_t allowed);
