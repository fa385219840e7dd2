#include "run/warm/warm_list.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/file.h"
#include "formats/json.h"
#include "protocol/spawn.h"
#include "run/warm/slot.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RECORD_VERSION = 1, RECORD_LIMIT = 64 * 1024 };
enum { STOP_MS = SPAWN_GRACE_MS + 5000, LOOK_EVERY_MS = 5 };

static const char *const endings[] = {[LISTED_SANDBOXES] = ".json", [LISTED_AGENTS] = ".agent"};

static const char *record_name(struct arena *arena, enum listed kind, const char *name)
{
    return arena_format(arena, "%s%s", name, endings[kind]);
}

int warm_list_enter(struct arena *arena, int folder, const struct warm_list_entry *entry)
{
    struct json *record = json_new(arena, JSON_OBJECT);
    json_put_integer(arena, record, "version", RECORD_VERSION);
    json_put_text(arena, record, "agent", entry->agent);
    json_put_text(arena, record, "backend", entry->backend);
    json_put_text(arena, record, "slot", entry->slot);
    json_put_text(arena, record, "started", entry->started);
    AUTO_BUFFER struct buffer text = {0};
    json_write(record, JSON_ONE_LINE, &text);
    /* After the line of JSON, which could not hold a name that is not UTF-8. */
    buffer_add_text(&text, entry->workspace);
    /* It gets its name last, so that nobody finds it unlocked and takes it for dead. */
    AUTO_CLOSE int fd = openat(folder, entry->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0 ||
        !file_write_all(fd, text.bytes, text.length) ||
        renameat(folder, entry->name, folder,
                 record_name(arena, entry->agent ? LISTED_AGENTS : LISTED_SANDBOXES, entry->name)) <
            0)
        return -1;
    return fd_take(&fd);
}

void warm_list_leave(struct arena *arena, int folder, const char *name)
{
    unlinkat(folder, record_name(arena, LISTED_SANDBOXES, name), 0);
}

/* -1 if nobody holds the lock; 0 if the keeper is in a PID namespace that we cannot see. */
static pid_t holder_of(int record)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(record, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : -1;
}

static bool read_entry(struct arena *arena, int folder, const char *file,
                       struct warm_list_entry *entry)
{
    AUTO_CLOSE int fd = openat(folder, file, O_RDONLY | O_CLOEXEC);
    AUTO_BUFFER struct buffer text = {0};
    if (fd < 0 || !file_read_fd(fd, RECORD_LIMIT, &text))
        return false;
    const char *line_end = strchr(buffer_text(&text), '\n');
    struct error ignored;
    const struct json *record =
        line_end ? json_parse(arena, text.bytes, (size_t)(line_end - text.bytes), &ignored) : NULL;
    *entry =
        (struct warm_list_entry){.name = arena_copy_bytes(arena, file, strcspn(file, ".")),
                                 .agent = json_get_text(record, "agent"),
                                 .backend = json_get_text(record, "backend"),
                                 .workspace = line_end ? arena_copy(arena, line_end + 1) : NULL,
                                 .slot = json_get_text(record, "slot"),
                                 .started = json_get_text(record, "started"),
                                 .pid = holder_of(fd)};
    if (entry->pid < 0)
        unlinkat(folder, file, 0);
    if (entry->pid < 0 && entry->slot)
        slot_clear(&(struct slot){arena, folder, entry->slot});
    return entry->pid >= 0 && entry->backend && entry->workspace && entry->started;
}

static int by_age(const void *one, const void *other)
{
    const struct warm_list_entry *a = one;
    const struct warm_list_entry *b = other;
    int order = strcmp(a->started, b->started);
    return order ? order : a->pid - b->pid;
}

static bool read_folder(struct arena *arena, int folder, enum listed kind, struct warm_list *list,
                        struct error *error)
{
    struct dirent **names = NULL;
    int count = scandirat(folder, ".", &names, NULL, NULL);
    if (count < 0)
        return error_errno(error, "cannot list the warm sandboxes");
    *list = (struct warm_list){0};
    for (int i = 0; i < count; i++) {
        struct warm_list_entry entry = {0};
        if (text_ends_with(names[i]->d_name, endings[kind]) &&
            read_entry(arena, folder, names[i]->d_name, &entry))
            PUSH(arena, list, entry);
        else if (entry.pid < 0 && entry.workspace)
            strings_add(arena, &list->killed, entry.workspace);
        free(names[i]);
    }
    free(names);
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, by_age);
    return true;
}

int warm_list_enter_agent(struct arena *arena, const char *session, const char *agent,
                          const char *backend, const char *workspace)
{
    struct error error;
    struct warm_list others; /* reading clears away those that have ended */
    struct warm_list_entry entry = {.name = session,
                                    .agent = agent,
                                    .backend = backend ?: LISTED_ON_HOST,
                                    .workspace = workspace,
                                    .started = clock_rfc3339(arena, time(NULL))};
    AUTO_CLOSE int folder = slot_open_folder(arena, &error);
    int lock = folder >= 0 && read_folder(arena, folder, LISTED_AGENTS, &others, &error)
                   ? warm_list_enter(arena, folder, &entry)
                   : -1;
    if (lock < 0)
        event_warning("`qodersbx ps --agents` will not list this agent: %s", strerror(errno));
    return lock;
}

bool warm_list_read(struct arena *arena, enum listed kind, struct warm_list *list,
                    struct error *error)
{
    AUTO_CLOSE int folder = slot_open_folder(arena, error);
    return folder >= 0 && read_folder(arena, folder, kind, list, error);
}

static bool end_keeper(int record, int number)
{
    pid_t keeper = holder_of(record);
    if (keeper > 0)
        kill(keeper, number);
    for (uint64_t deadline = clock_ms() + STOP_MS; holder_of(record) > 0 && clock_ms() < deadline;)
        poll(NULL, 0, LOOK_EVERY_MS);
    return holder_of(record) < 0;
}

bool warm_list_stop(struct arena *arena, enum listed kind, const char *workspace, size_t *count,
                    struct error *error)
{
    AUTO_CLOSE int folder = slot_open_folder(arena, error);
    struct warm_list list;
    if (folder < 0 || !read_folder(arena, folder, kind, &list, error))
        return false;
    bool stopped = true;
    *count = 0;
    EACH (entry, &list) {
        if (workspace && !text_equal(entry->workspace, workspace))
            continue;
        AUTO_CLOSE int record =
            openat(folder, record_name(arena, kind, entry->name), O_RDONLY | O_CLOEXEC);
        /* An agent on the host would outlive a launcher that is killed. */
        if (record < 0 || end_keeper(record, SIGTERM) ||
            (!text_equal(entry->backend, LISTED_ON_HOST) && end_keeper(record, SIGKILL)))
            ++*count;
        else
            stopped = error_set(error, "cannot stop %s from here; stop it where it was started",
                                entry->name);
    }
    return stopped;
}
