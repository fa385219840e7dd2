#include "front/cli/session_start.h"

#include "base/event.h"
#include "workspace/checkpoint.h"
#include "workspace/session.h"

bool session_start(struct arena *arena, const struct plan *plan, struct error *error)
{
    const struct settings *settings = plan->settings;
    struct checkpoint_taken taken = {0};
    if (settings->checkpoint.mode == CHECKPOINT_NEVER ||
        session_resume(settings->workspace.identity, settings->audit.session))
        return true;
    if (!checkpoint_take(arena, plan, "agent", &taken, error))
        return false;
    session_begin(settings->workspace.identity, settings->audit.session, taken.id);
    event_emit(
        &(struct event){.type = EVENT_CHECKPOINT, .checkpoint = taken.id, .reason = "agent"});
    return true;
}
