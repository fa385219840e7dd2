/* What a checkpoint leaves out. */
#pragma once

#include "workspace/checkpoint_work.h"
#include "workspace/installed.h"

struct omit_rules {
    const struct checkpoint_work *work;
    /* Sets of paths. The plan keeps commands from harming the first two. */
    struct map hidden;
    struct map vcs;
    struct map stalled; /* mounts that must not be touched */
    /* The checkpoint to compare with; may be empty. What it holds is looked at, whatever today's
     * settings say. */
    const struct listing *compared;
};

/* What the folders above an item tell of it. */
struct omit_context {
    struct installed installed;
    struct tracked *tracked;
};

struct omit_rules omit_rules(struct arena *arena, const struct checkpoint_work *work,
                             const struct listing *compared);
/* Adds to a folder's context what its sorted `names` tell. The top's context starts as zero. */
void omit_enter(struct arena *arena, const struct omit_rules *rules, int fd,
                const struct item *folder, const struct strings *names,
                struct omit_context *context);
/* Sets the omission of an item in the open folder `parent`, and turns `*context` from that folder's
 * into the item's own. */
void omit_item(struct arena *arena, const struct omit_rules *rules, int parent, struct item *item,
               struct omit_context *context);
/* Whether a folder that holds only generated things, or nothing, is generated itself. */
bool omit_whole_folder(const struct omit_rules *rules, const struct item *folder,
                       const struct omit_context *context, bool is_empty);
/* Leaves out the largest files until the rest fit the total. */
void omit_over_total(const struct omit_rules *rules, const struct listing *listing);
/* Whether the item is work that is left unprotected. */
bool omit_is_a_loss(const struct item *item);
/* Whether such an item is gone, or is known to have other bytes. `present` may be NULL. */
bool omit_has_changed(const struct item *saved, const struct item *present);
/* Why it was left out, to follow its name. */
const char *omit_explain(const struct item *item);
