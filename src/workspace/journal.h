/* The steps by which a set of changes enters a folder, written down before the first is taken.
 *
 * Each step renames one entry to or from a spare name nearby, so it can be taken back with no space
 * on the disk and no copy of anything. The file is JOURNAL while a kill means "take all back", and
 * JOURNAL.done once it means "only clear the spare names away". */
#pragma once

#include "base/error.h"
#include "workspace/listing.h"
#include "workspace/safe_path.h"

enum step_kind {
    STEP_SET_ASIDE = 'a',   /* the path becomes the spare */
    STEP_PLACE = 'p',       /* the spare becomes the path */
    STEP_REPLACE = 'r',     /* the same, where the step before has made way */
    STEP_MAKE_FOLDER = 'f', /* the spare is a folder for other spares */
    STEP_MODE = 'm',        /* a folder is open to its owner meanwhile, and gets its mode last */
};

struct journal_step {
    enum step_kind kind;
    const char *path;
    const char *spare;
    struct item item;    /* what is placed, or the folder as it was; no mode until that is known */
    uint32_t final_mode; /* of the folder */
    struct change *change; /* that it serves, or NULL; not stored */
};

static inline bool journal_is_move(const struct journal_step *step)
{
    return step->kind != STEP_MODE && step->kind != STEP_MAKE_FOLDER;
}

struct journal {
    const char *file;
    struct safe_path paths;
    struct safe_path spares;
    VECTOR(struct journal_step) steps;
    struct arena arena;
};

struct journal journal_new(int root, const char *file);
void journal_close(struct journal *journal);
bool journal_write(const struct journal *journal, struct error *error);
/* Renames, never over anything. Leaves errno set. */
bool journal_take_step(struct journal *journal, const struct journal_step *step);
/* Whether `path` is still the file that `item` describes. For others, the type must do. */
bool journal_matches(struct safe_path *files, const char *path, const struct item *item);
/* From here on the steps stand. */
bool journal_commit(struct journal *journal, struct error *error);
/* Takes the steps back unless they are committed, then clears the spares and the journal away.
 * What somebody has changed since stays as it is. */
bool journal_finish(struct journal *journal, bool committed, struct error *error);
/* Whether a killed process has left one. */
bool journal_exists(const char *file);
/* journal_finish() for such a one. */
bool journal_recover(int root, const char *file, struct error *error);

#define AUTO_JOURNAL __attribute__((cleanup(journal_close)))
