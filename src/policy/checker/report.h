/* Findings. A command is safe unless something here is called. Each message is put behind the
 * program's name ("deletes ..."), and may hold values. */
#pragma once

#include "policy/checker/evaluation.h"

/* Returns the finding, so that targets can be added; it is valid until the next report. */
struct finding *report_finding(struct judge *judge, struct finding finding, bool has_subject,
                               const char *format, ...) PRINTF_LIKE(4, 5);

#define report_unknown(judge, name, ...)                                                  \
    report_finding(judge, (struct finding){.rule = (name), .class = CLASS_UNKNOWN}, true, \
                   __VA_ARGS__)
#define report_danger(judge, name, risk, ...)                                                  \
    report_finding(judge,                                                                      \
                   (struct finding){.rule = (name), .class = CLASS_DANGEROUS, .harm = (risk)}, \
                   true, __VA_ARGS__)
/* A whole sentence about the command line, which makes it unknown. */
#define report_problem(judge, name, ...)                                                   \
    report_finding(judge, (struct finding){.rule = (name), .class = CLASS_UNKNOWN}, false, \
                   __VA_ARGS__)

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
