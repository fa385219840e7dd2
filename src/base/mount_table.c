#include "base/mount_table.h"

#include "base/buffer.h"

#include <mntent.h>
#include <stdio.h>

enum { LINE_LIMIT = 32 * 1024 };

bool mount_table_read(struct arena *arena, struct mount_table *table, struct error *error)
{
    *table = (struct mount_table){0};
    FILE *file = setmntent("/proc/self/mounts", "re");
    if (!file)
        return error_errno(error, "cannot read /proc/self/mounts");
    struct mntent entry;
    /* Not on the stack, where each of its pages would be touched in every run. */
    AUTO_BUFFER struct buffer line = {0};
    while (getmntent_r(file, &entry, buffer_reserve(&line, LINE_LIMIT), LINE_LIMIT))
        PUSH(arena, table,
             (struct mount_table_entry){arena_copy(arena, entry.mnt_dir),
                                        arena_copy(arena, entry.mnt_type)});
    endmntent(file);
    return true;
}
