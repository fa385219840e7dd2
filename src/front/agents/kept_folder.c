#include "front/agents/kept_folder.h"

#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "policy/plan/plan.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define NOTE ".folder-"

static const char *note_path(struct arena *arena, const struct settings *settings,
                             const char *session)
{
    return arena_format(arena, "%s/home/" NOTE "%s",
                        state_workspace_folder(arena, settings->workspace.identity), session);
}

const char *kept_folder_enter(struct arena *arena, struct settings *settings, const char *script)
{
    const char *session = settings->audit.session;
    const char *base = settings->folder;
    const char *note =
        file_read_no_links(arena, note_path(arena, settings, session), 2 * PATH_MAX, NULL);
    const char *rest = text_after(note ?: "", arena_format(arena, "%s\n", base));
    const char *folder =
        rest && *rest == '/' ? arena_copy_bytes(arena, rest, strlen(rest) - 1) : "";
    if (*folder && text_equal(path_real(arena, folder), folder) &&
        path_within(folder, settings->workspace.identity) && chdir(folder) == 0) {
        settings->folder = folder;
        setenv("PWD", folder, 1);
    }
    if (!strstr(script, "cd") && !strstr(script, "pushd") && !strstr(script, "source ") &&
        !strstr(script, ". "))
        return NULL;
    return arena_format(arena, "{ { printf '%%s\\n' %s; pwd -P; } >|" PLAN_HOME "/" NOTE "%s; :; }",
                        text_quote(arena, base), session);
}

void kept_folder_forget(struct arena *arena, const struct settings *settings, const char *session)
{
    unlink(note_path(arena, settings, session));
}
