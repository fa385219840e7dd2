#include "front/cli/event_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/line.h"
#include "base/units.h"
#include "policy/gate/describe.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

enum { OPEN_FLAGS = O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC };

/* The descriptor of ours that the path stands for, or -1. */
static int descriptor_named(const char *path)
{
    if (text_equal(path, "/dev/stdout"))
        return STDOUT_FILENO;
    if (text_equal(path, "/dev/stderr"))
        return STDERR_FILENO;
    const char *digits =
        text_after(path, text_starts_with(path, "/dev/") ? "/dev/fd/" : "/proc/self/fd/");
    uint64_t number;
    return digits && units_read_count(digits, &number) && number <= INT_MAX ? (int)number : -1;
}

static bool open_descriptor(struct event_file *file, int number, struct error *error)
{
    file->fd = fcntl(number, F_DUPFD_CLOEXEC, 0);
    return (file->fd >= 0 && (fcntl(file->fd, F_GETFL) & O_ACCMODE) != O_RDONLY) ||
           error_set(error, "descriptor %d is not open for writing", number);
}

/* Once the process that shared it has ended, another may have its id. */
static bool open_shared(struct event_file *file, struct error *error)
{
    const struct event_settings *events = &file->settings->events;
    struct stat status;
    if (stat(events->path, &status) < 0 || status.st_ino != events->shared_inode)
        return error_set(error, "the agent that had it open has ended; start it again");
    file->fd = open(events->path, OPEN_FLAGS);
    return (file->fd >= 0 && fcntl(file->fd, F_SETFL, O_APPEND) == 0) ||
           error_errno(error, "an agent's shells need a file or a pipe that they can open");
}

/* A sandbox may have put anything at this path, or on the way to it. */
static bool open_path(struct event_file *file, struct error *error)
{
    struct stat status;
    file->fd = file_open_no_links(AT_FDCWD, file->settings->events.path, OPEN_FLAGS | O_CREAT);
    if (file->fd < 0 && (errno == ELOOP || errno == ENOTDIR))
        return error_set(error, "the path holds a symlink, which a command may have planted, or a "
                                "file in a folder's place; name the real path");
    if (file->fd < 0 && errno != ENXIO)
        return error_errno(error, "cannot open it");
    return (file->fd >= 0 && fstat(file->fd, &status) == 0 && !S_ISFIFO(status.st_mode)) ||
           error_set(error, "it is no regular file; pass a pipe of your own as a descriptor, as in "
                            "--events /dev/fd/3 3>PIPE");
}

bool event_file_open(struct event_file *file, const struct settings *settings, struct error *error)
{
    const char *path = settings->events.path;
    *file = (struct event_file){.settings = settings, .fd = -1};
    if (!path)
        return true;
    int number = descriptor_named(path);
    if (!(settings->events.shared_inode ? open_shared(file, error)
          : number >= 0                 ? open_descriptor(file, number, error)
                                        : open_path(file, error))) {
        fd_close(&file->fd);
        return error_wrap(error, "--events %s", path);
    }
    struct stat status;
    file->is_pipe =
        fstat(file->fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    return true;
}

bool event_file_share(struct arena *arena, const struct event_file *file, struct settings *settings,
                      struct error *error)
{
    struct stat status;
    const char *path = settings->events.path;
    if (!path || descriptor_named(path) < 0 || fstat(file->fd, &status) < 0)
        return true;
    settings->events =
        (struct event_settings){.path = arena_format(arena, "/proc/%d/fd/%d", getpid(), file->fd),
                                .shared_inode = status.st_ino};
    struct event_file trial = {.settings = settings, .fd = -1};
    bool opens = open_shared(&trial, error);
    fd_close(&trial.fd);
    return opens || error_wrap(error, "--events %s", path);
}

static void put_redacted(struct arena *arena, const struct event_file *file, struct json *object,
                         const char *key, const char *text)
{
    json_put_text(arena, object, key, text ? describe_redact(arena, file->settings, text) : NULL);
}

static struct json *describe(struct arena *arena, const struct event_file *file,
                             const struct event *event)
{
    static const char *const names[] = {
        [EVENT_NOTICE] = "notice",     [EVENT_WARNING] = "notice",
        [EVENT_WITHHELD] = "withheld", [EVENT_CHECKPOINT] = "checkpoint",
        [EVENT_START] = "start",       [EVENT_END] = "end"};
    struct json *object = json_new(arena, JSON_OBJECT);
    json_put_text(arena, object, "time", clock_rfc3339(arena, time(NULL)));
    json_put_text(arena, object, "event", names[event->type]);
    json_put_text(arena, object, "id", event->call);
    if (event->type == EVENT_NOTICE || event->type == EVENT_WARNING) {
        json_put_bool(arena, object, "warning", event->type == EVENT_WARNING);
    } else if (event->type == EVENT_WITHHELD) {
        json_put_text(arena, object, "kind", event->kind);
        put_redacted(arena, file, object, "target", event->target);
        put_redacted(arena, file, object, "remedy", event->remedy);
    } else if (event->type == EVENT_CHECKPOINT) {
        json_put_text(arena, object, "checkpoint", event->checkpoint);
        json_put_text(arena, object, "reason", event->reason);
    }
    if (event->text)
        put_redacted(arena, file, object, "text", event->text);
    JSON_EACH (fact, event->facts)
        json_put(object, fact->key, json_copy(arena, fact));
    return object;
}

/* One write to a file is whole, but a pipe takes a long line in parts. */
static void lock_pipe(const struct event_file *file, short type)
{
    if (file->is_pipe)
        fcntl(file->fd, F_SETLKW, &(struct flock){.l_type = type});
}

void event_file_write(struct event_file *file, const struct event *event)
{
    if (file->fd < 0 || event->type == EVENT_PROGRESS || event->type == EVENT_CURSOR ||
        event->type == EVENT_USED)
        return;
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer line = {0};
    json_write(describe(&arena, file, event), JSON_ONE_LINE, &line);
    lock_pipe(file, F_WRLCK);
    if (!file_write_all(file->fd, line.bytes, line.length) &&
        !atomic_exchange(&file->has_failed, true)) {
        struct error error;
        error_errno(&error, "events are missing from %s", file->settings->events.path);
        line_write(STDERR_FILENO, true, error.text);
    }
    lock_pipe(file, F_UNLCK);
}
