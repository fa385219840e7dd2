#include "guest/init/trace.h"

#include "base/file.h"
#include "guest/init/jobs.h"
#include "guest/init/prepare.h"
#include "guest/init/sessions.h"

#include <dirent.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/fsuid.h>

enum { TABLE_LIMIT = 16 * 1024 * 1024, STATE_COLUMN = 3, INODE_COLUMN = 9, ANCESTORS_MAX = 256 };

static struct {
    struct channel *channel;
    const struct setup *setup;
} trace;

/* The socket as a descriptor's link names it, or NULL. A far port of 0 stands for any. */
static const char *find_socket(struct arena *arena, const char *table, uint32_t ports)
{
    const char *from = arena_format(arena, ":%04X", ports >> 16);
    const char *to = ports & UINT16_MAX ? arena_format(arena, ":%04X", ports & UINT16_MAX) : "";
    const char *text = file_read(arena, table, TABLE_LIMIT, NULL);
    struct strings lines = text_split(arena, text ? text : "", "\n");
    EACH (line, &lines) {
        struct strings columns = text_split(arena, strstr(*line, from) ? *line : "", " ");
        if (columns.count > INODE_COLUMN && text_ends_with(columns.items[1], from) &&
            text_ends_with(columns.items[2], to) && !text_equal(columns.items[INODE_COLUMN], "0"))
            return arena_format(arena, "socket:[%s]", columns.items[INODE_COLUMN]);
    }
    return NULL;
}

static bool holds(struct arena *arena, pid_t process, const char *socket)
{
    DIR *listing = opendir(arena_format(arena, "/proc/%d/fd", process));
    bool found = false;
    for (const struct dirent *entry; listing && !found && (entry = readdir(listing));) {
        char target[40] = {0};
        found = readlinkat(dirfd(listing), entry->d_name, target, sizeof target - 1) > 0 &&
                text_equal(target, socket);
    }
    if (listing)
        closedir(listing);
    return found;
}

static pid_t find_holder(struct arena *arena, const char *socket)
{
    struct pids all = sessions_list(arena, sessions_is, &(pid_t){0});
    EACH (process, &all)
        if (holds(arena, *process, socket))
            return *process;
    return 0;
}

/* Only its own ids may list a process's descriptors. Taking them and giving them back changes our
 * capabilities, and may allow tracing. */
static pid_t find_holder_as_command(struct arena *arena, const char *socket)
{
    cap_t held = cap_get_proc();
    setfsgid(trace.setup->gid);
    setfsuid(trace.setup->uid);
    pid_t holder = find_holder(arena, socket);
    setfsuid(geteuid());
    setfsgid(getegid());
    if (!held || cap_set_proc(held) < 0)
        _exit(STATUS_FAILED);
    cap_free(held);
    prepare_refuse_tracing_again();
    return holder;
}

static bool has_listener(struct arena *arena, const char *table)
{
    const char *text = file_read(arena, table, TABLE_LIMIT, NULL);
    struct strings lines = text_split(arena, text ? text : "", "\n");
    EACH (line, &lines) {
        AUTO_ARENA struct arena scratch = {0};
        struct strings columns = text_split(&scratch, *line, " ");
        if (columns.count > INODE_COLUMN && text_equal(columns.items[STATE_COLUMN], "0A") &&
            find_holder_as_command(
                &scratch, arena_format(&scratch, "socket:[%s]", columns.items[INODE_COLUMN])))
            return true;
    }
    return false;
}

bool trace_finds_listener(void)
{
    AUTO_ARENA struct arena arena = {0};
    return has_listener(&arena, "/proc/net/tcp") || has_listener(&arena, "/proc/net/tcp6");
}

static uint32_t find_command(const char *table, uint32_t ports)
{
    AUTO_ARENA struct arena arena = {0};
    const char *socket = find_socket(&arena, table, ports);
    if (!socket)
        socket = find_socket(&arena, arena_format(&arena, "%s6", table), ports);
    pid_t process = socket ? find_holder_as_command(&arena, socket) : 0;
    /* One that has left its command's session still descends from it. */
    uint32_t id = 0;
    for (int step = 0; process > 1 && step < ANCESTORS_MAX && !(id = jobs_id_of(getsid(process)));
         step++)
        process = sessions_examine(&arena, process).parent;
    return id;
}

uint32_t trace_datagram(uint16_t port)
{
    return find_command("/proc/net/udp", (uint32_t)port << 16);
}

static bool on_trace(UNUSED void *context, struct message *message)
{
    channel_send(trace.channel, MESSAGE_TRACE, find_command("/proc/net/tcp", message->id), NULL);
    return true;
}

void trace_start(struct channel *channel, const struct setup *setup)
{
    trace.channel = channel;
    trace.setup = setup;
    channel_on(channel, MESSAGE_TRACE, on_trace, NULL);
}
