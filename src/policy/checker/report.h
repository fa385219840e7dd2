/* Findings. A command is safe unless something here is called. Each message is put behind the
 * program's name ("deletes ..."), and may hold values. */
#pragma once

#include "policy/checker/evaluation.h"

void report_unknown(struct judge *judge, const char *rule, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* The finding, so that targets can be added; it is valid until the next report. */
struct finding *report_danger(struct judge *judge, const char *rule, enum harm harm,
                              const char *format, ...) PRINTF_LIKE(4, 5);
/* A whole sentence about the command line, which makes it unknown. */
void report_problem(struct judge *judge, const char *rule, const char *format, ...)
    PRINTF_LIKE(3, 4);

struct target_report {
    const char *rule;
    enum command_class class;
    enum harm harm;
    const char *verb;
    const char *what;       /* the target in words */
    const char *path;       /* or NULL */
    const char *reason;     /* or NULL */
    struct strings matches; /* what a glob in `path` finds; they are listed in its place */
};

/* Targets that one command harms in the same way share a finding. */
void report_target(struct judge *judge, const struct target_report *report);
