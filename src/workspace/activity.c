#include "workspace/activity.h"

#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "workspace/store.h"

#include <fcntl.h>
#include <time.h>

#define ACTIVITY "activity"

enum { MAX_BYTES = 64 * 1024 };

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return listing_time(now);
}

static struct activity record_in(struct arena *arena, const char *folder)
{
    const char *path = path_join(arena, folder, ACTIVITY);
    const int flags = O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC;
    struct error ignored;
    int fd = open(path, flags, 0600);
    if (fd < 0 && errno == ENOENT && state_make_folder(folder, &ignored))
        fd = open(path, flags, 0600);
    if (fd < 0)
        return (struct activity){0};
    /* File times come from the coarse clock, which lags. */
    return (struct activity){.start = now_ns(CLOCK_REALTIME_COARSE), .fd = fd};
}

struct activity activity_record(struct arena *arena, const char *workspace)
{
    return record_in(arena, state_workspace_folder(arena, workspace));
}

struct activity activity_begin(struct arena *arena, const char *workspace)
{
    const char *folder = state_workspace_folder(arena, workspace);
    struct store store = {.path = path_join(arena, folder, "checkpoints"),
                          .project = store_identify(workspace)};
    AUTO_CLOSE int fd = store.folder = open(store.path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    store_warn_if_unfinished(&store);
    struct activity activity = record_in(arena, folder);
    if (activity.start) {
        const struct flock lock = {.l_type = F_RDLCK, .l_start = activity.start, .l_len = 1};
        fcntl(activity.fd, F_SETLK, &lock);
        file_write_all(activity.fd, &(struct period){.start = activity.start},
                       sizeof(struct period));
    }
    return activity;
}

void activity_end(struct activity *activity)
{
    if (!activity->start)
        return;
    struct period period = {activity->start, now_ns(CLOCK_REALTIME)};
    struct stat status;
    /* Since Linux 6.13, a write after fstat() also makes every later file time later than now. */
    if (fstat(activity->fd, &status) == 0 && status.st_size >= MAX_BYTES &&
        ftruncate(activity->fd, 0) < 0)
        period.start = 0;
    file_write_all(activity->fd, &period, sizeof period);
    fd_close(&activity->fd);
    activity->start = 0;
}

/* The end of the command that record `index` starts. One whose launcher was killed has none, and
 * counts as running until the next record. */
static int64_t find_end(const struct periods *records, size_t index)
{
    for (size_t i = index; i < records->count; i++)
        if (records->items[i].start == records->items[index].start && records->items[i].end)
            return records->items[i].end;
    if (++index == records->count)
        return INT64_MAX;
    return LARGER(records->items[index].start, records->items[index].end);
}

struct periods activity_read(struct arena *arena, const char *workspace, int64_t since_ns,
                             pid_t *running)
{
    const char *path = path_join(arena, state_workspace_folder(arena, workspace), ACTIVITY);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_BUFFER struct buffer bytes = {0};
    struct periods periods = {0};
    *running = 0;
    if (fd < 0 || !file_read_fd(fd, 4 * (size_t)MAX_BYTES, &bytes))
        return periods;
    const struct periods records = {.items = (struct period *)(void *)bytes.bytes,
                                    .count = bytes.length / sizeof(struct period)};
    for (size_t i = 0; i < records.count; i++)
        PUSH(arena, &periods, (struct period){records.items[i].start, find_end(&records, i)});
    /* Each answer narrows the search to locks that are older still. */
    struct flock lock = {.l_type = F_WRLCK};
    while (fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_start) {
        *running = lock.l_pid;
        PUSH(arena, &periods, (struct period){lock.l_start, INT64_MAX});
        lock = (struct flock){.l_type = F_WRLCK, .l_len = lock.l_start};
    }
    EACH (period, &periods)
        if (period->end >= since_ns)
            return periods;
    return (struct periods){0};
}

bool activity_covers(const struct periods *periods, int64_t time_ns)
{
    bool is_before_all = true;
    for (size_t i = periods->count; i--;) {
        if (periods->items[i].start <= time_ns && time_ns <= periods->items[i].end)
            return true;
        is_before_all &= time_ns < periods->items[i].start;
    }
    return is_before_all;
}
