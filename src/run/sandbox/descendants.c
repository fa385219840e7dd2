#include "run/sandbox/descendants.h"

#include "base/file.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

struct parent_link {
    pid_t process;
    pid_t parent;
};

/* 0 if the process has ended. Its stat reads "ID (NAME) STATE PARENT ...". */
static pid_t parent_of(pid_t process)
{
    AUTO_ARENA struct arena arena = {0};
    const char *text =
        file_read(&arena, arena_format(&arena, "/proc/%d/stat", process), 4096, NULL);
    const char *end = text ? strrchr(text, ')') : NULL;
    if (!end || strlen(end) < strlen(") S 1") || end[2] == 'Z')
        return 0;
    return (pid_t)strtol(end + strlen(") S "), NULL, 10);
}

bool descendants_include(const struct process_ids *ids, pid_t process)
{
    EACH (id, ids)
        if (*id == process)
            return true;
    return false;
}

struct process_ids descendants_find(struct arena *arena, const struct process_ids *spared)
{
    VECTOR(struct parent_link) all = {0};
    struct process_ids found = {0};
    DIR *listing = opendir("/proc");
    if (!listing)
        return found;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process > 0 && process != getpid() && !descendants_include(spared, process))
            PUSH(arena, &all, (struct parent_link){process, parent_of(process)});
    }
    closedir(listing);
    for (size_t done = 0; done <= found.count; done++) {
        pid_t parent = done ? found.items[done - 1] : getpid();
        EACH (each, &all)
            if (each->parent == parent)
                PUSH(arena, &found, each->process);
    }
    return found;
}
