/* Files on the host. Functions without an error argument leave the cause in errno. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <sys/types.h>

/* Opens `path` under `folder` (a descriptor, or AT_FDCWD), and fails with ELOOP if any component
 * is a link. The way to open anything in a place that a sandbox can write. */
int file_open_no_links(int folder, const char *path, int flags);
/* Appends all that `fd` holds; EFBIG past `limit` bytes. */
bool file_read_fd(int fd, size_t limit, struct buffer *content);
/* A regular file's content with a NUL after it, or NULL. Never waits on a FIFO. `length` may be
 * NULL. */
char *file_read(struct arena *arena, const char *path, size_t limit, size_t *length);
/* The same, through file_open_no_links(). */
char *file_read_no_links(struct arena *arena, const char *path, size_t limit, size_t *length);
bool file_write_all(int fd, const void *bytes, size_t length);
/* Writes to a file that exists, as for /proc and cgroups. */
bool file_write_text(const char *path, const char *text);
/* Readers see the old content or the new, never a part. */
bool file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                  struct error *error);
/* The same for a file whose loss costs only time. It does not wait for the disk, so its reader must
 * check it. */
void file_replace_cache(const char *path, const void *bytes, size_t length);
bool file_make_folders(const char *path, mode_t mode, struct error *error);
/* Removes a file or a whole tree, read-only folders too. Follows no link and enters no other file
 * system. A missing one is no error. */
bool file_remove_tree(int folder, const char *name, struct error *error);
