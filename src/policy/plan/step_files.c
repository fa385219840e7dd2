/* A CI step reports through files that lie outside, such as $GITHUB_OUTPUT. Later steps act on
 * them, so they are not granted unasked. The command writes to stand-ins in the private home. */
#include "base/event.h"
#include "policy/plan/draft.h"

#include <sys/stat.h>

static const char *stand_in(struct arena *arena, const char *home, const char *name)
{
    return arena_format(arena, "%s/.%s", home, name);
}

const char *step_files_add(struct draft *draft, const char *name)
{
    strings_add(draft->arena, &draft->notes->step_files, name);
    return stand_in(draft->arena, PLAN_HOME, name);
}

void plan_make_step_files(struct arena *arena, const struct plan *plan)
{
    EACH (name, &plan->notes->step_files)
        mknod(stand_in(arena, plan->notes->home, *name), S_IFREG | 0600, 0);
}

void plan_tell_of_step_files(struct arena *arena, const struct plan *plan)
{
    EACH (name, &plan->notes->step_files) {
        const char *path = stand_in(arena, plan->notes->home, *name);
        const char *target = arena_format(arena, "$%s", *name);
        const char *remedy = arena_format(arena, "--allow-path %s", target);
        struct stat status;
        if (lstat(path, &status) == 0 && unlink(path) == 0 && status.st_size)
            event_withheld("file", target, remedy,
                           "dropped what the command wrote to %s, which lies outside; %s allows it",
                           target, remedy);
    }
}
