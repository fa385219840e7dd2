#include "run/audit/audit.h"

#include "base/clock.h"
#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "formats/redact.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <syslog.h>

enum { LONGEST_HOST = 255 };

static struct audit_settings current;
static _Atomic uint64_t written;

void audit_configure(const struct audit_settings *settings)
{
    current = *settings;
}

/* The first release counted its files from the newest: audit.1.jsonl to audit.3.jsonl. */
static int by_age(const void *one, const void *other)
{
    const char *a = path_name(*(const char *const *)one);
    const char *b = path_name(*(const char *const *)other);
    return text_starts_with(a, "audit.") || text_starts_with(b, "audit.") ? strcmp(b, a)
                                                                          : strcmp(a, b);
}

struct strings audit_old_files(struct arena *arena, const char *folder)
{
    struct strings all = dirents_paths(arena, folder, DT_REG);
    struct strings old = {0};
    EACH (path, &all)
        if (fnmatch(AUDIT_OLD_FILES, path_name(*path), 0) == 0)
            strings_add(arena, &old, *path);
    if (old.count)
        qsort(old.items, old.count, sizeof *old.items, by_age);
    return old;
}

static void remove_expired(struct arena *arena, const char *folder)
{
    struct strings old = audit_old_files(arena, folder);
    struct stat status;
    EACH (path, &old)
        if (stat(*path, &status) == 0 &&
            time(NULL) - status.st_mtime > (time_t)(current.keep_ms / 1000))
            unlink(*path);
}

/* The lock keeps rotations apart from each other and from a reader's start. Writers need none: one
 * write to a file that is open for appending is whole, and a late one lands in the renamed file. */
static void rotate(struct arena *arena, const char *folder)
{
    const char *path = path_join(arena, folder, AUDIT_FILE);
    AUTO_CLOSE int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    struct timespec now;
    /* No run waits; the next record tries again. */
    if (flock(lock, LOCK_EX | LOCK_NB) < 0 || stat(path, &status) < 0 ||
        status.st_size < AUDIT_FILE_BYTES)
        return;
    clock_gettime(CLOCK_REALTIME, &now);
    const char *stamp = text_exchange(clock_rfc3339(arena, now.tv_sec), ':', '-');
    if (rename(path, arena_format(arena, "%s/audit-%s-%09ld.jsonl", folder, stamp, now.tv_nsec)) ==
            0 &&
        current.keep_ms)
        remove_expired(arena, folder);
}

static bool append(struct arena *arena, const struct buffer *line, struct error *error)
{
    const int flags = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    const char *folder = state_folder(arena);
    const char *path = path_join(arena, folder, AUDIT_FILE);
    AUTO_CLOSE int fd = open(path, flags, 0600);
    if (fd < 0 && errno == ENOENT) {
        if (!state_make_folder(folder, error))
            return false;
        fd = open(path, flags, 0600);
    }
    if (fd < 0 || !file_write_all(fd, line->bytes, line->length))
        return error_errno(error, "cannot write %s", path);
    if (lseek(fd, 0, SEEK_CUR) >= AUDIT_FILE_BYTES)
        rotate(arena, folder);
    return true;
}

/* syslog() says nothing when nobody listens. */
static bool send_to_syslog(const struct buffer *line, struct error *error)
{
    openlog("qodersbx", LOG_PID, LOG_USER);
    syslog(LOG_INFO, "%.*s", (int)line->length - 1, line->bytes);
    closelog();
    return access(_PATH_LOG, W_OK) == 0 || error_errno(error, "cannot write to " _PATH_LOG);
}

struct json *audit_record(struct arena *arena, const char *event, const char *workspace,
                          const char *decision)
{
    struct json *record = json_new(arena, JSON_OBJECT);
    json_put_integer(arena, record, "version", AUDIT_VERSION);
    json_put_text(arena, record, "event", event);
    json_put_text(arena, record, "time", clock_rfc3339(arena, time(NULL)));
    json_put_text(arena, record, "workspace", workspace);
    json_put_text(arena, record, "session", current.session);
    json_put_text(arena, record, "agent", current.agent);
    if (current.user)
        json_put_text(arena, record, "user", current.user);
    if (current.server)
        json_put_text(arena, record, "server", current.server);
    json_put_array(arena, record, "command");
    json_put_text(arena, record, "backend", NULL);
    json_put_text(arena, record, "class", NULL);
    json_put_text(arena, record, "decision", decision);
    json_put_text(arena, record, "status", NULL);
    return record;
}

void audit_write(struct arena *arena, const struct json *record)
{
    static atomic_bool warned_of_file, warned_of_syslog;
    AUTO_BUFFER struct buffer line = {0};
    json_write(record, JSON_ONE_LINE, &line);
    written += line.length;
    struct error error;
    if (!append(arena, &line, &error) && !atomic_exchange(&warned_of_file, true))
        event_warning("this run is missing from the audit log: %s", error.text);
    if (current.syslog && !send_to_syslog(&line, &error) &&
        !atomic_exchange(&warned_of_syslog, true))
        event_warning("this run is missing from syslog: %s", error.text);
}

uint64_t audit_written(void)
{
    return written;
}

void audit_event(const struct event *event)
{
    /* Those of a run's facts that the log holds, beside the time and the workspace. */
    static const char *const kept[] = {
        "command",  "backend",   "class",  "findings", "escalate",     "checkpoint",
        "review",   "confirmed", "reason", "status",   "scope",        "durationMs",
        "withheld", "reached",   "keys",   "changed",  "changedCount", "task"};
    const struct json *facts = event->facts;
    const char *decision = json_get_text(facts, "decision");
    /* So that the log knows of such a command even if we are killed before it ends. An agent's hook
     * need not tell of an end at all. */
    bool logs_start =
        text_equal(decision, "host") ||
        (text_equal(decision, "sandboxed") && (!text_equal(json_get_text(facts, "class"), "safe") ||
                                               text_equal(json_get_text(facts, "scope"), "hook")));
    if (!decision || (event->type == EVENT_START && !logs_start))
        return;
    AUTO_ARENA struct arena arena = {0};
    struct json *record = audit_record(&arena, event->type == EVENT_START ? "start" : "run",
                                       json_get_text(facts, "workspace"), decision);
    json_put_text(&arena, record, "time", json_get_text(facts, "started"));
    if (logs_start)
        json_put_text(&arena, record, "id", event->call);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (json_get(facts, kept[i]))
            json_put(record, kept[i], json_copy(&arena, json_get(facts, kept[i])));
    audit_write(&arena, record);
}

void audit_refused_host(const char *workspace, const char *host, unsigned port, uint64_t count)
{
    AUTO_ARENA struct arena arena = {0};
    struct json *record = audit_record(&arena, "refused-host", workspace, "refused");
    const char *shown = redact_text(&arena, NULL, host);
    json_put_text(&arena, record, "host", arena_format(&arena, "%.*s", LONGEST_HOST, shown));
    json_put_integer(&arena, record, "port", port);
    json_put_integer(&arena, record, "count", (int64_t)count);
    audit_write(&arena, record);
}

void audit_grant(const char *workspace, const char *verb, const struct strings *hosts)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings command = {0};
    STRINGS_ADD(&arena, &command, "qodersbx", verb);
    strings_add_all(&arena, &command, hosts);
    struct json *record = audit_record(&arena, verb, workspace, "host");
    json_put(record, "command", json_new_strings(&arena, &command));
    json_put_integer(&arena, record, "status", 0);
    json_put(record, "hosts", json_new_strings(&arena, hosts));
    audit_write(&arena, record);
}
