/* The audit log: JSON Lines in the state folder, where no sandbox can reach it. Any number of
 * threads and processes may write at once. A log that cannot be written gets a warning. */
#pragma once

#include "base/event.h"
#include "formats/json.h"

enum {
    AUDIT_VERSION = 1,
    AUDIT_FILE_BYTES = 4 << 20, /* a file past this size is rotated */
    AUDIT_OLD_FILES = 3,
};

/* A record that holds the fields of every event: its version, name, time and workspace. */
struct json *audit_record(struct arena *arena, const char *event, const char *workspace);
/* The caller has redacted what the record holds. */
void audit_write(struct arena *arena, const struct json *record);
/* Logs a run's start and its end, if it came as far as a decision. */
void audit_event(const struct event *event);
/* The proxy turned `count` connections down. The sandbox's owner logs these, since a call hears of
 * a host only once, and a background job has no call. */
void audit_refused_host(const char *workspace, const char *host, unsigned port, uint64_t count);

/* `verb` is "allow" or "revoke". */
void audit_grant(const char *workspace, const char *verb, const struct strings *hosts);

struct audit_log {
    VECTOR(struct json *) records; /* oldest first */
    size_t unreadable;             /* lines that are damaged, or of a later version */
};

/* A "start" record is left out where a later one with its "id" tells how the run ended. */
bool audit_read(struct arena *arena, struct audit_log *log, struct error *error);
