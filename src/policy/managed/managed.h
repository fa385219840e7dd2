/* The managed policy: files of the administrator's, each with defaults for the settings, and with
 * requirements that every run must meet. bounds.h tests a run against them. */
#pragma once

#include "policy/managed/requirements.h"
#include "policy/settings/layer.h"

#define MANAGED_FOLDER "/etc/qodersbx"

/* Required paths are absolute, but not resolved. A list that was given as true is not set, and has
 * the number 1. */
struct managed_file {
    const char *path;
    struct layer *defaults; /* or NULL */
    struct value required[REQUIRE_COUNT];
    bool confines; /* commands must run in a sandbox */
};

/* Reads the policy in force into settings->managed. Needs the home folder and the workspace. */
bool managed_load(struct arena *arena, struct settings *settings, struct error *error);
/* The same for one file that is not installed, and may be anyone's. */
bool managed_load_draft(struct arena *arena, const char *path, struct settings *settings,
                        struct error *error);
/* Of all that is required of a sandbox, which is all but the rules. Empty if there is nothing. */
struct sha256_hex managed_digest(const struct managed *managed);
/* Whether the policy on the disk has another digest than the settings', or cannot be used. The
 * files are read only if they differ from `stamp`, which starts as the settings' and is updated. */
bool managed_has_changed(const struct settings *settings, struct sha256_hex *stamp);

/* The ceilings that are stricter than our own defaults, which they replace. */
struct layer *managed_ceilings(struct arena *arena, const struct managed *managed);
/* Adds the lists of what is denied, and what the log must do, to finished settings. Doing it again
 * changes nothing. */
void managed_add_denials(struct arena *arena, struct settings *settings);
/* The first file that requires any command rule, or NULL. */
const char *managed_requires_rules(const struct managed *managed);

/* managed_reader.c. Fills in `file`, whose path is set. */
bool managed_parse(struct arena *arena, const struct settings *settings, const char *bytes,
                   size_t length, struct managed_file *file, struct error *error);
