/* Reads the audit log as a stream, in little memory. A "start" record is left out where a later one
 * with its "id" tells how the run ended. */
#pragma once

#include "formats/json.h"

#include <stdio.h>
#include <time.h>

struct audit_reader {
    struct arena arena;
    struct strings old;  /* paths, oldest first */
    FILE *newest;        /* the file that is being written, or NULL */
    off_t newest_length; /* up to which it has been looked through */
    void *unended;       /* ids, for tsearch() */
    size_t unreadable;   /* lines that are damaged, or of a later version */
};

/* The record lasts until this returns. */
typedef void audit_visitor(void *context, const struct json *record);

/* Leaves out the files that were last written before `since`. Close it whatever the result. */
bool audit_reader_open(struct audit_reader *reader, time_t since, struct error *error);
void audit_reader_close(struct audit_reader *reader);
/* Visits the files from `first` up to and with `last`; the newest has the number `old.count`. */
bool audit_reader_visit(struct audit_reader *reader, size_t first, size_t last,
                        audit_visitor *visitor, void *context, struct error *error);
/* Visits all that was written since the last such call, or since opening, starts too. */
void audit_reader_catch_up(struct audit_reader *reader, audit_visitor *visitor, void *context);
/* All three steps, for one who needs no more. */
bool audit_read(time_t since, audit_visitor *visitor, void *context, struct error *error);

#define AUTO_AUDIT_READER __attribute__((cleanup(audit_reader_close)))
