#include "front/agents/conversation.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/state.h"

#include <limits.h>
#include <string.h>
#include <time.h>

#define HEADING "version 1\n"
enum { KEEP_SECONDS = 90 * 24 * 60 * 60 };

static const char *record_path(struct arena *arena, const struct hook_protocol *protocol,
                               const char *id)
{
    struct sha256_hex digest = sha256_of(id, strlen(id));
    return arena_format(arena, "%s/conversations/%s-%.32s", state_folder(arena), protocol->name,
                        digest.text);
}

const char *conversation_workspace(struct arena *arena, const struct hook_protocol *protocol,
                                   const char *id)
{
    const char *path = record_path(arena, protocol, id);
    const char *text = file_read(arena, path, sizeof HEADING + PATH_MAX, NULL);
    const char *workspace = text ? text_after(text, HEADING) : NULL;
    return workspace && text_equal(workspace, path_real(arena, workspace)) ? workspace : NULL;
}

static void remove_old(struct arena *arena, const char *folder)
{
    struct strings records = dirents_paths(arena, folder, DT_REG);
    struct stat status;
    EACH (record, &records)
        if (stat(*record, &status) == 0 && status.st_mtime < time(NULL) - KEEP_SECONDS)
            unlink(*record);
}

bool conversation_begin(struct arena *arena, const struct hook_protocol *protocol, const char *id,
                        const char *workspace, struct error *error)
{
    const char *path = record_path(arena, protocol, id);
    const char *folder = path_parent(arena, path);
    if (!state_make_folder(state_folder(arena), error) || !state_make_folder(folder, error))
        return false;
    remove_old(arena, folder);
    const char *text = arena_format(arena, HEADING "%s", workspace);
    return file_replace(path, text, strlen(text), 0600, error);
}
