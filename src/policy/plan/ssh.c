/* ssh stops at an included file that belongs to neither root nor the user, and in a user namespace
 * root's files seem to be nobody's. So the sandbox gets copies that are the user's. */
#include "base/file.h"
#include "base/path.h"
#include "policy/plan/mounts.h"

#include <glob.h>
#include <strings.h>

#define SSH_FOLDER "/etc/ssh"

/* Root has that id in the user namespace of a task's overlays. */
enum { MAX_CONFIG = 256 * 1024, UNMAPPED_ID = 65534 };

static void follow_includes(struct draft *draft, const char *text);

/* A copy is no longer the system's, which ends a loop of includes. */
static void copy_included(struct draft *draft, const char *path)
{
    struct place place;
    if (!place_find(draft, path, &place) || !system_shows(draft, place.real) ||
        (place.status.st_uid != 0 && place.status.st_uid != UNMAPPED_ID) ||
        place.status.st_mode & (S_IWGRP | S_IWOTH))
        return;
    const char *text = file_read(draft->arena, place.real, MAX_CONFIG, NULL);
    if (!text)
        return;
    struct mount mount =
        mounts_own_file(draft, place.real, *text ? text : "\n", "a copy whose owner ssh accepts");
    mount.copy_of = place.real;
    mounts_put(draft, mount);
    follow_includes(draft, text);
}

static void copy_matches(struct draft *draft, const char *pattern)
{
    glob_t found;
    if (glob(path_join(draft->arena, SSH_FOLDER, pattern), 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        copy_included(draft, arena_copy(draft->arena, found.gl_pathv[i]));
    globfree(&found);
}

static void follow_includes(struct draft *draft, const char *text)
{
    struct strings lines = text_split(draft->arena, text, "\n");
    EACH (line, &lines) {
        struct strings words = text_split(draft->arena, *line, " \t\r=\"");
        for (size_t i = 1; i < words.count && strcasecmp(words.items[0], "Include") == 0; i++)
            copy_matches(draft, words.items[i]);
    }
}

void ssh_add(struct draft *draft)
{
    const struct plan_target *target = &draft->plan->target;
    if (!(network_is_open(&draft->settings->network) || target->is_warm) ||
        target->root != ROOT_HOST || draft->plan->user.uid == 0)
        return;
    const char *text = file_read(draft->arena, SSH_FOLDER "/ssh_config", MAX_CONFIG, NULL);
    if (text)
        follow_includes(draft, text);
}
