/* Our own folders that a warm sandbox shows, such as the private home, held open. The plan cannot
 * tell that one was removed and made again. */
#pragma once

#include "policy/plan/plan.h"

struct anchor {
    const char *path;
    int fd; /* keeps the inode's number from going to another folder */
};

struct held_folders {
    struct anchor *items;
    size_t count;
    size_t capacity;
};

/* Holds them for as long as this process lives. */
struct held_folders held_folders_take(struct arena *arena, const struct plan *plan);
/* Whether each is still at its path. */
bool held_folders_hold(const struct held_folders *anchors);
