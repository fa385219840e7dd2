/* The user's set-up, as config/user-setup.txt describes it. Private to this layer. */
#pragma once

#include "formats/table.h"
#include "policy/plan/draft.h"

/* A copy that lost credentials. */
struct filtered_file {
    const struct row *tool;
    const char *path;         /* of the original; for a variable's value, the tool's name */
    struct strings lines;     /* their numbers, for those that it holds itself */
    struct strings variables; /* that the others refer to */
    bool lost_setting;        /* one that may have been no secret, and is missed in silence */
};

struct host_cache {
    const char *name;   /* relative to the home */
    const char *source; /* a real path */
    struct table rules;
};

/* Where the host has a name of the home folder, if not there. */
struct moved_place {
    const char *name;
    const char *path;
};

struct user_setup {
    struct table table;
    VECTOR(struct moved_place) moved;
    VECTOR(struct filtered_file) filtered;
    struct strings unreadable; /* those of the plan's warnings that name such a file */
    VECTOR(struct host_cache) caches;
};

static inline bool user_setup_is(const struct row *row, const char *kind)
{
    return text_equal(row->word[0], kind);
}

static inline bool user_setup_starts_tool(const struct row *row)
{
    return user_setup_is(row, "tool") || user_setup_is(row, "shell");
}

/* A guess at the programs that a command line runs. */
struct strings user_setup_programs(struct arena *arena, const char *command_line);
/* Whether the row starts a tool that is among those. */
bool user_setup_is_run(const struct row *row, const struct strings *programs);
/* The rows that follow a `copy` or a `cache`, and belong to it. */
struct table user_setup_rules(const struct row *row);
/* The row's words after the first. */
struct strings user_setup_words(struct arena *arena, const struct row *row);
/* Whether one of the row's patterns fits. */
bool user_setup_fits(const struct row *row, const char *text);
/* The path on the host for a name in the home folder. */
const char *user_setup_on_host(struct arena *arena, const struct plan *plan, const char *name);
/* Whether the `tool` row's preset is in use. */
bool user_setup_has_preset(const struct plan *plan, const struct row *tool);

/* The file less its secrets, which are noted in `file`. NULL if it cannot be read. */
const char *setup_filter(struct draft *draft, const struct row *copy, const char *bytes,
                         size_t length, struct filtered_file *file, struct error *error);
/* Follows the file's `moves` rows. */
void setup_filter_find_moved(struct draft *draft, const struct row *copy, const char *bytes,
                             size_t length);
/* The value of a variable that names a tool's registry, less its login; NULL if that cannot be told
 * from the rest. Any other variable's is returned as it is. */
const char *user_setup_without_login(struct draft *draft, const char *name, const char *value);

void caches_add(struct draft *draft, const struct row *row);
/* Links the plan's caches into the private home, and takes any others out of it. */
void caches_prepare(struct arena *arena, const struct plan *plan, int home);
