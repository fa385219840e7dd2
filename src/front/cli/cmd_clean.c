#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "base/whereabouts.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "front/disk/stored.h"
#include "run/warm/warm_list.h"
#include "runtimes/image/image_store.h"
#include "workspace/moved.h"

#include <fcntl.h>
#include <stdio.h>

static bool remove_folder(struct arena *arena, const char *path, bool dry_run, struct error *error)
{
    if (access(path, F_OK) < 0)
        return true;
    if (!dry_run && !file_remove_tree(AT_FDCWD, path, error))
        return error_wrap(error, "in %s", path);
    if (!say_is_quiet())
        printf("%s %s\n", dry_run ? "Would remove" : "Removed", line_printable(arena, path));
    return true;
}

/* `*keeps` is set if tasks stay, with the note of whose they are. */
static bool clean_workspace(struct arena *arena, const char *folder, bool dry_run, bool *keeps,
                            struct error *error)
{
    if (!stored_keeps_tasks(folder, whereabouts_read(arena, folder).workspace, dry_run))
        return remove_folder(arena, folder, dry_run, error);
    struct strings parts = dirents_matches(arena, folder, "*");
    *keeps = true;
    EACH (part, &parts)
        if (!text_ends_with(*part, "/tasks") && !text_ends_with(*part, "/whereabouts") &&
            !remove_folder(arena, *part, dry_run, error))
            return false;
    return true;
}

static bool clean_workspaces(struct arena *arena, const char *all, bool dry_run,
                             struct error *error)
{
    struct strings with_tasks = dirents_matches(arena, all, "*/tasks");
    struct strings folders = dirents_paths(arena, all, DT_DIR);
    bool keeps = false;
    for (size_t i = 0; with_tasks.count && i < folders.count; i++)
        if (!clean_workspace(arena, folders.items[i], dry_run, &keeps, error))
            return false;
    return keeps || remove_folder(arena, all, dry_run, error);
}

static bool clean(struct arena *arena, const struct invocation *invocation, bool all,
                  struct error *error)
{
    const char *workspace = all ? NULL : invocation->settings.workspace.identity;
    bool dry_run = invocation->dry_run;
    size_t stopped;
    if (invocation->words.count)
        return error_set(error, "clean takes no operand; name a project with --workspace DIR");
    if (!dry_run && !warm_list_stop(arena, LISTED_SANDBOXES, workspace, &stopped, error))
        return false;
    if (workspace && !dry_run)
        moved_forget(workspace);
    if (workspace)
        return clean_workspace(arena, state_workspace_folder(arena, workspace), dry_run,
                               &(bool){false}, error);
    const char *state = state_folder(arena);
    return clean_workspaces(arena, path_join(arena, state, "workspaces"), dry_run, error) &&
           remove_folder(arena, path_join(arena, state, "folders"), dry_run, error) &&
           remove_folder(arena, path_join(arena, state, "files"), dry_run, error) &&
           remove_folder(arena, path_join(arena, state, "surveys"), dry_run, error) &&
           remove_folder(arena, image_store_cache_folder(arena), dry_run, error);
}

static int run(struct arena *arena, char **arguments)
{
    bool all = false;
    const struct own_option own[] = {{.name = "--all", .present = &all}, {0}};
    struct invocation invocation;
    struct error error;
    if (!options_read_as(arena, arguments, own,
                         OPTIONS_ANY_FOLDER | OPTIONS_FOLDERS_ONLY | OPTIONS_MAY_BE_GONE,
                         &invocation, &error) ||
        !clean(arena, &invocation, all, &error))
        return say_error(&error);
    return 0;
}

const struct subcommand cmd_clean = {
    .name = "clean",
    .usage = "[--all] [--dry-run] [--workspace DIR]",
    .summary = "Remove the workspace's private home, checkpoints and trust",
    .details =
        "  --all            Those of every workspace, and caches; the log and agents' logins stay\n"
        "  --dry-run        Only say what would go\n"
        "  --workspace DIR  The project's folder, which may be gone\n",
    .run = run,
};
