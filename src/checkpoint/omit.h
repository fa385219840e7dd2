/* What a checkpoint leaves out. */
#pragma once

#include "checkpoint/site.h"

struct omit_rules {
    const struct checkpoint_settings *limits;
    struct listing guarded; /* what the plan keeps commands from harming */
    struct strings stalled; /* mounts that must not be touched */
    /* The newest checkpoint. A folder with files there does not become generated because a marker
     * has appeared in it. */
    const struct listing *newest;
    /* The checkpoint to compare with; may be empty. What it holds is looked at, whatever today's
     * settings say. */
    const struct listing *compared;
};

struct omit_rules omit_rules(struct arena *arena, const struct site *site,
                             const struct listing *newest, const struct listing *compared);
/* Sets the omission of an item in the open folder `parent`, by all that its name and status tell.
 */
void omit_item(const struct omit_rules *rules, int parent, struct item *item);
/* Whether the file `name` in the open folder `item` marks that as generated. */
bool omit_marks_generated(const struct omit_rules *rules, int folder, const struct item *item,
                          const char *name);
/* Leaves out the largest files until the rest fit the total. */
void omit_over_total(const struct omit_rules *rules, const struct listing *listing);
/* Whether the item is work that is left unprotected. */
bool omit_is_a_loss(const struct item *item);
/* Whether such an item is gone, or is known to have other bytes. `present` may be NULL. */
bool omit_has_changed(const struct item *saved, const struct item *present);
/* Why it was left out, to follow its name. */
const char *omit_explain(const struct item *item);
