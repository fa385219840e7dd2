/* Writes the audit log: JSON Lines in the state folder, where no sandbox can reach it. Any number
 * of threads and processes may write at once. A log that cannot be written gets a warning. */
#pragma once

#include "base/event.h"
#include "formats/json.h"
#include "policy/settings/settings.h"

enum {
    AUDIT_VERSION = 1,
    AUDIT_FILE_BYTES = 4 << 20, /* past this size, a file gets a name with the time in it */
};

#define AUDIT_FILE "audit.jsonl"
#define AUDIT_OLD_FILES "audit[-.][0-9]*.jsonl"

/* For this process's records from now on. Keeps the pointers. Until then, no file is removed. */
void audit_configure(const struct audit_settings *settings);
/* A record with the fields that readers may count on in every line. */
struct json *audit_record(struct arena *arena, const char *event, const char *workspace,
                          const char *decision);
/* The caller has redacted what the record holds. */
void audit_write(struct arena *arena, const struct json *record);
/* How many bytes this process has logged. */
uint64_t audit_written(void);
/* Logs a run's start and its end, if it came as far as a decision. */
void audit_event(const struct event *event);
/* The proxy turned `count` connections down. The sandbox's owner logs these, since a call hears of
 * a host only once, and a background job has no call. */
void audit_refused_host(const char *workspace, const char *host, unsigned port, uint64_t count);
/* `verb` is "allow" or "revoke". */
void audit_grant(const char *workspace, const char *verb, const struct strings *hosts);
/* The paths of the files that are no longer written, oldest first. */
struct strings audit_old_files(struct arena *arena, const char *folder);
