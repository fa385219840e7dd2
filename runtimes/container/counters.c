#include "runtimes/container/counters.h"

#include "base/file.h"
#include "runtimes/runtime.h"

#include <stdlib.h>
#include <string.h>

enum { FILE_LIMIT = 64 * 1024 };

/* Version 1 has a hierarchy for each controller; version 2 has one, whose name is empty. */
static const struct {
    unsigned limit;
    const char *hierarchy;
    const char *file;
    const char *key;
} sources[] = {
    {ENFORCES_MEMORY, "memory", "memory.oom_control", "\noom_kill "},
    {ENFORCES_MEMORY, "", "memory.events", "\noom_kill "},
    {ENFORCES_PIDS, "pids", "pids.events", "\nmax "},
    {ENFORCES_PIDS, "", "pids.events", "\nmax "},
};

/* What follows `key` in the text, up to the end of that line. */
static const char *look_up(struct arena *arena, const char *text, const char *key)
{
    const char *found = text ? strstr(arena_format(arena, "\n%s", text), key) : NULL;
    if (!found)
        return NULL;
    found += strlen(key);
    return arena_copy_bytes(arena, found, strcspn(found, "\n"));
}

static const char *groups_of(struct arena *arena, pid_t process)
{
    return file_read(arena, arena_format(arena, "/proc/%d/cgroup", process), FILE_LIMIT, NULL);
}

void counters_note_groups(struct arena *arena, struct counters *seen, pid_t init)
{
    seen->init = init;
    seen->groups = groups_of(arena, init);
}

unsigned counters_grown(struct counters *seen)
{
    AUTO_ARENA struct arena arena = {0};
    const char *membership = seen->groups ? seen->groups : groups_of(&arena, seen->init);
    unsigned grown = 0;
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        const char *hierarchy = sources[i].hierarchy;
        const char *group = look_up(&arena, membership, arena_format(&arena, ":%s:", hierarchy));
        if (!group || text_equal(group, "/")) /* as for a process that has ended */
            continue;
        const char *path =
            arena_format(&arena, "/sys/fs/cgroup/%s%s/%s", hierarchy, group, sources[i].file);
        const char *text =
            look_up(&arena, file_read(&arena, path, FILE_LIMIT, NULL), sources[i].key);
        uint64_t count = text ? strtoull(text, NULL, 10) : 0;
        uint64_t *last = sources[i].limit == ENFORCES_MEMORY ? &seen->memory : &seen->pids;
        if (count > *last) {
            *last = count;
            grown |= sources[i].limit;
        }
    }
    return grown;
}
