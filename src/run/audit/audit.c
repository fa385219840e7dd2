#include "run/audit/audit.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/state.h"
#include "formats/redact.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

enum { LONGEST_HOST = 255, READ_LIMIT = 16 * AUDIT_FILE_BYTES };

/* How each record starts. Quotes are escaped inside strings, so it occurs nowhere else. */
static const char opening[] = "{\"version\":";

/* Age 0 is the file that is being written. */
static const char *file_path(struct arena *arena, const char *folder, int age)
{
    return age ? arena_format(arena, "%s/audit.%d.jsonl", folder, age)
               : arena_format(arena, "%s/audit.jsonl", folder);
}

/* Keeps rotations apart from each other and from readers. Writers need no lock: one write to a
 * file that is open for appending is whole, and one that comes late lands in the renamed file. */
static int lock_folder(const char *folder, int kind)
{
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && flock(fd, kind) == 0 ? fd_take(&fd) : -1;
}

static void rotate(struct arena *arena, const char *folder)
{
    /* No run waits for a reader; the next record tries again. */
    AUTO_CLOSE int lock = lock_folder(folder, LOCK_EX | LOCK_NB);
    struct stat status;
    if (lock < 0 || stat(file_path(arena, folder, 0), &status) < 0 ||
        status.st_size < AUDIT_FILE_BYTES)
        return;
    for (int age = AUDIT_OLD_FILES; age > 0; age--)
        if (rename(file_path(arena, folder, age - 1), file_path(arena, folder, age)) < 0 &&
            errno != ENOENT)
            return;
}

static bool append(struct arena *arena, const struct buffer *line, struct error *error)
{
    const int flags = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    const char *folder = state_folder(arena);
    const char *path = file_path(arena, folder, 0);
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

struct json *audit_record(struct arena *arena, const char *event, const char *workspace)
{
    struct json *record = json_new(arena, JSON_OBJECT);
    json_put_integer(arena, record, "version", AUDIT_VERSION);
    json_put_text(arena, record, "event", event);
    json_put_text(arena, record, "time", clock_rfc3339(arena, time(NULL)));
    json_put_text(arena, record, "workspace", workspace);
    return record;
}

void audit_write(struct arena *arena, const struct json *record)
{
    static atomic_bool warned;
    AUTO_BUFFER struct buffer line = {0};
    json_write(record, JSON_ONE_LINE, &line);
    struct error error;
    if (!append(arena, &line, &error) && !atomic_exchange(&warned, true))
        event_warning("this run is missing from the audit log: %s", error.text);
}

void audit_event(const struct event *event)
{
    /* Those of a run's facts that version 1 holds, beside the time and the workspace. */
    static const char *const kept[] = {"command",    "backend", "class",     "findings", "escalate",
                                       "checkpoint", "review",  "confirmed", "decision", "reason"};
    const struct json *facts = event->facts;
    const char *decision = json_get_text(facts, "decision");
    /* So that the log knows of such a command even if we are killed before it ends. */
    bool logs_start =
        text_equal(decision, "host") ||
        (text_equal(decision, "sandboxed") && !text_equal(json_get_text(facts, "class"), "safe"));
    if (!decision || (event->type == EVENT_START && !logs_start))
        return;
    AUTO_ARENA struct arena arena = {0};
    struct json *record = audit_record(&arena, event->type == EVENT_START ? "start" : "run",
                                       json_get_text(facts, "workspace"));
    json_put_text(&arena, record, "time", json_get_text(facts, "started"));
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (json_get(facts, kept[i]))
            json_put(record, kept[i], json_copy(&arena, json_get(facts, kept[i])));
    if (logs_start)
        json_put_text(&arena, record, "id", event->call);
    const struct json *status = json_get(facts, "status");
    json_put(record, "status", status ? json_copy(&arena, status) : json_new(&arena, JSON_NULL));
    audit_write(&arena, record);
}

void audit_refused_host(const char *workspace, const char *host, unsigned port, uint64_t count)
{
    AUTO_ARENA struct arena arena = {0};
    struct json *record = audit_record(&arena, "refused-host", workspace);
    /* Readers may count on a run's fields in every line. */
    json_put_array(&arena, record, "command");
    json_put_text(&arena, record, "backend", NULL);
    json_put_text(&arena, record, "class", NULL);
    json_put_text(&arena, record, "decision", "refused");
    json_put_text(&arena, record, "status", NULL);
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
    struct json *record = audit_record(&arena, verb, workspace);
    json_put(record, "command", json_new_strings(&arena, &command));
    json_put_text(&arena, record, "backend", NULL);
    json_put_text(&arena, record, "class", NULL);
    json_put_text(&arena, record, "decision", "host");
    json_put_integer(&arena, record, "status", 0);
    json_put(record, "hosts", json_new_strings(&arena, hosts));
    audit_write(&arena, record);
}

static void read_line(struct arena *arena, const char *line, const char *end, struct audit_log *log)
{
    /* A record that a full disk cut short has no newline, and the next one follows it at once. */
    while (line < end) {
        const char *next = memmem(line + 1, (size_t)(end - line - 1), opening, strlen(opening));
        next = next ? next : end;
        struct error ignored;
        struct json *record = json_parse(arena, line, (size_t)(next - line), &ignored);
        if (json_number(json_get(record, "version"), 0) == AUDIT_VERSION)
            PUSH(arena, &log->records, record);
        else
            log->unreadable++;
        line = next;
    }
}

static bool take_id(struct strings *ids, const char *id)
{
    for (size_t i = ids->count; i-- > 0;) {
        if (text_equal(ids->items[i], id)) {
            ids->items[i] = ids->items[--ids->count];
            return true;
        }
    }
    return false;
}

static void drop_ended_starts(struct arena *arena, struct audit_log *log)
{
    struct json **records = log->records.items;
    struct strings ended = {0};
    for (size_t i = log->records.count; i-- > 0;) {
        const char *id = json_get_text(records[i], "id");
        if (id && !text_equal(json_get_text(records[i], "event"), "start"))
            strings_add(arena, &ended, id);
        else if (id && take_id(&ended, id))
            records[i] = NULL;
    }
    size_t kept = 0;
    for (size_t i = 0; i < log->records.count; i++)
        if (records[i])
            records[kept++] = records[i];
    log->records.count = kept;
}

bool audit_read(struct arena *arena, struct audit_log *log, struct error *error)
{
    *log = (struct audit_log){0};
    const char *folder = state_folder(arena);
    AUTO_CLOSE int lock = lock_folder(folder, LOCK_SH);
    for (int age = AUDIT_OLD_FILES; age >= 0; age--) {
        const char *path = file_path(arena, folder, age);
        size_t length = 0;
        const char *text = file_read(arena, path, READ_LIMIT, &length);
        if (!text && errno != ENOENT)
            return error_errno(error, "cannot read %s", path);
        /* What follows the last newline may still be on its way. */
        for (const char *end; text && (end = memchr(text, '\n', length)); text = end + 1) {
            read_line(arena, text, end, log);
            length -= (size_t)(end + 1 - text);
        }
    }
    drop_ended_starts(arena, log);
    return true;
}
