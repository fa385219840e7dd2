#include "workspace/session.h"

#include "base/clock.h"
#include "base/dirents.h"
#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/state.h"
#include "workspace/listing.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#define HEADING "version 1\n"
enum { LONGEST_ID = 64, MOST_KEPT = 1000 };

struct dated_session {
    const char *path;
    int64_t used_ns;
};

struct dated_sessions {
    VECTOR(struct dated_session);
};

const char *session_new_id(struct arena *arena)
{
    uint64_t number = clock_ms() << 22 ^ (uint64_t)getpid();
    (void)!getrandom(&number, sizeof number, GRND_NONBLOCK);
    return arena_format(arena, "%012" PRIx64, number & 0xffffffffffff);
}

const char *session_id_of(struct arena *arena, const char *conversation)
{
    size_t length = strlen(conversation);
    if (length && length <= LONGEST_ID && text_name_length(conversation, "-_") == length)
        return arena_copy(arena, conversation);
    return arena_format(arena, "%.32s", sha256_of(conversation, length).text);
}

static const char *folder_of(struct arena *arena, const char *workspace)
{
    return path_join(arena, state_workspace_folder(arena, workspace), "sessions");
}

static const char *path_of(struct arena *arena, const char *workspace, const char *id)
{
    return path_join(arena, folder_of(arena, workspace), session_id_of(arena, id));
}

static int newest_first(const void *one, const void *other)
{
    const struct dated_session *a = one;
    const struct dated_session *b = other;
    return (a->used_ns < b->used_ns) - (a->used_ns > b->used_ns);
}

static struct dated_sessions list_sessions(struct arena *arena, const struct strings *paths)
{
    struct dated_sessions sessions = {0};
    struct stat status;
    EACH (path, paths)
        if (stat(*path, &status) == 0)
            PUSH(arena, &sessions, (struct dated_session){*path, listing_time(status.st_mtim)});
    if (sessions.count)
        qsort(sessions.items, sessions.count, sizeof *sessions.items, newest_first);
    return sessions;
}

static void remove_oldest(struct arena *arena, const char *folder)
{
    struct strings paths = dirents_paths(arena, folder, DT_REG);
    if (paths.count <= MOST_KEPT)
        return;
    struct dated_sessions sessions = list_sessions(arena, &paths);
    for (size_t i = MOST_KEPT / 2; i < sessions.count; i++)
        unlink(sessions.items[i].path);
}

bool session_resume(const char *workspace, const char *id)
{
    AUTO_ARENA struct arena arena = {0};
    struct timespec now; /* the file system's own clock is too coarse to order two sessions */
    clock_gettime(CLOCK_REALTIME, &now);
    return utimensat(AT_FDCWD, path_of(&arena, workspace, id), (struct timespec[]){now, now}, 0) ==
           0;
}

void session_begin(const char *workspace, const char *id, const char *checkpoint)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folder = folder_of(&arena, workspace);
    const char *text = arena_format(&arena, HEADING "%s", checkpoint ?: "");
    struct error error;
    if (!state_make_folder(folder, &error)) {
        event_warning("`diff --session` will not know this session: %s", error.text);
        return;
    }
    AUTO_CLOSE int fd =
        open(path_of(&arena, workspace, id), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && file_write_all(fd, text, strlen(text)) && session_resume(workspace, id))
        remove_oldest(&arena, folder);
}

const char *session_latest(struct arena *arena, const char *workspace)
{
    struct strings paths = dirents_paths(arena, folder_of(arena, workspace), DT_REG);
    struct dated_sessions sessions = list_sessions(arena, &paths);
    return sessions.count ? path_name(sessions.items->path) : NULL;
}

const char *session_checkpoint(struct arena *arena, const char *workspace, const char *id,
                               struct error *error)
{
    const char *text = file_read(arena, path_of(arena, workspace, id), LONGEST_ID, NULL);
    const char *checkpoint = text ? text_after(text, HEADING) : NULL;
    if (checkpoint && *checkpoint)
        return checkpoint;
    if (text)
        error_set(error, "no checkpoint was taken when the session %s began", id);
    else
        error_set(error,
                  "no session %s began with a checkpoint in %s; `qodersbx log --report --here` "
                  "lists the sessions",
                  id, workspace);
    return NULL;
}
