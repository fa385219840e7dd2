/* Putting a folder's items into a parcel, as the plan shows them. */
#pragma once

#include "policy/plan/plan.h"
#include "protocol/parcel.h"
#include "workspace/task/file_tree.h"

struct packing {
    struct arena *arena;
    struct safe_path files;
    struct map shown;       /* paths whose text is a mount's */
    struct map staying;     /* those whose changes are not to come back */
    struct listing listing; /* with nothing that is left out */
    struct strings hidden;
    struct strings unreadable;
};

/* `inside` is where the plan shows `folder`. packing_end() is due whatever the result. */
bool packing_list(struct arena *arena, const struct plan *plan, const char *folder,
                  const char *inside, struct packing *packing, struct error *error);
/* Sends it under `prefix`. A small file's bytes are left in `bytes`. One that cannot be read any
 * more gets an omission instead. */
bool packing_put(struct packing *packing, struct parcel *parcel, const char *prefix,
                 struct item *item, struct buffer *bytes, struct error *error);
void packing_end(struct packing *packing);

#define AUTO_PACKING __attribute__((cleanup(packing_end)))
