/* Which images a workspace's sandboxes have used, and when: STATE/workspaces/ID/images/IMAGE-ID
 * holds the name that the image was used by, and was last changed then. Engines record neither. */
#pragma once

#include "runtimes/image/image.h"

#include <time.h>

struct image_use {
    const char *id;
    const char *reference;
    time_t time;
};

struct image_uses {
    VECTOR(struct image_use);
};

/* Without the record, the image counts as last used when it was made. */
void image_use_note(const char *workspace, const struct image *image);
/* `folder` is the workspace's in the state. */
struct image_uses image_use_read(struct arena *arena, const char *folder);
