/* What a sandbox needs where the key process opens TLS: a bundle of certificates with that
 * process's authority in it, and variables that lead clients there. */
#include "base/clock.h"
#include "base/path.h"
#include "policy/plan/mounts.h"

#include <inttypes.h>

/* A keeper, being a copy of its first client, has the same. */
const char *plan_authority_folder(struct arena *arena, const struct plan *plan)
{
    static pid_t process;
    static uint64_t moment;
    if (!process) {
        process = getpid();
        moment = clock_ms();
    }
    return arena_format(arena, "%s/authorities/%d-%" PRIu64, plan->notes->state, process, moment);
}

static void add_mount(struct draft *draft, const char *path, const char *source, bool is_folder)
{
    mounts_put(draft, (struct mount){.kind = MOUNT_BIND,
                                     .access = ACCESS_READ_ONLY,
                                     .path = path,
                                     .source = source,
                                     .is_folder = is_folder,
                                     .is_private = true,
                                     .is_per_sandbox = true,
                                     .reason = "the usual certificates, and this sandbox's own"});
}

void key_plan_add(struct draft *draft)
{
    if (!network_is_inspected(&draft->settings->network))
        return;
    const char *folder = plan_authority_folder(draft->arena, draft->plan);
    add_mount(draft, PLAN_AUTHORITY, folder, true);
    /* For clients that read no variable, such as wget. */
    EACH (row, &draft->host_variables) {
        struct place place;
        if (draft->plan->target.root == ROOT_HOST && text_equal(row->word[0], "authorities") &&
            place_find(draft, row->word[2], &place) && system_shows(draft, place.real))
            add_mount(draft, place.real, path_join(draft->arena, folder, PLAN_BUNDLE_NAME), false);
    }
}
