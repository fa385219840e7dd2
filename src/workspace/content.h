/* The bytes of saved files. A listing says where they lie in an archive, so they are read in
 * place. */
#pragma once

#include "workspace/checkpoint_work.h"

/* Reads up to `length` bytes, fewer only at the end of the file; or returns -1. */
ssize_t content_read_at(int fd, char *bytes, size_t length, uint64_t offset);
/* Whether the workspace's file `present` has the bytes that were saved as `saved`. */
bool content_same(struct checkpoint_work *work, const struct item *saved,
                  const struct item *present);
/* Checks the saved bytes against their checksum, on their way to `copy` (or NULL) and to `fd` (or
 * -1), an empty file, in which holes stay holes. */
bool content_fetch(struct checkpoint_work *work, const struct item *saved, int fd,
                   struct buffer *copy, struct error *error);
/* Appends all of a saved or a present file. False if `item` is NULL, no file or over `limit`. */
bool content_read(struct checkpoint_work *work, const struct item *item, bool is_saved,
                  size_t limit, struct buffer *bytes);
