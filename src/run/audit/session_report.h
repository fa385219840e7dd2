/* Sums up the log's records by session. */
#pragma once

#include "base/map.h"
#include "formats/json.h"

#include <time.h>

struct tally_entry {
    const char *name;
    size_t count;
};

/* Each name once, in the order of arrival. */
struct counts {
    VECTOR(struct tally_entry);
};

enum report_list {
    REPORT_CLASSES,
    REPORT_REFUSALS, /* why commands were refused */
    REPORT_HOSTS_REACHED,
    REPORT_HOSTS_REFUSED,
    REPORT_WITHHELD, /* files, ports and variables */
    REPORT_GRANTS,
    REPORT_KEYS,
    REPORT_TOOLS,
    REPORT_MCP_CALLS,
    REPORT_LISTS,
};

struct session_report {
    const char *id; /* NULL for a day's records of a release that knew no sessions */
    const char *agent;
    const char *workspace;
    time_t started;
    time_t ended;
    size_t commands;
    size_t refused;
    struct counts lists[REPORT_LISTS];
    struct strings changed; /* the first of them */
    size_t changed_count;
    bool knows_changes;
    bool has_later_work; /* than those changes */
    bool is_open;        /* more records may follow */
    bool is_running;     /* it is one command, which was not seen to end */
    struct report_pool *pool;
};

struct report_pool {
    struct arena arena;
    struct map texts;
};

struct report_grant {
    const char *workspace;
    time_t time;
    const char *text;
};

/* Ready once the first two are set. */
struct report {
    void (*deliver)(void *context, struct session_report *session);
    void *context;

    struct report_pool lasting; /* of the sessions that have several records */
    struct report_pool passing; /* of those that have one, which need not wait for the end */
    struct map by_key;
    VECTOR(struct session_report *) several, single;
    VECTOR(struct report_grant) grants;
};

/* An audit_visitor. */
void report_add(void *context, const struct json *record);
/* Delivers the remaining sessions, oldest first, and frees all. */
void report_finish(struct report *report);
