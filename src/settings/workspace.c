#include "settings/workspace.h"

#include "settings/expand.h"
#include "util/path.h"
#include "util/state.h"

#include <limits.h>
#include <sys/stat.h>

static bool holds(struct arena *arena, const char *folder, const char *name)
{
    struct stat status;
    return lstat(path_join(arena, folder, name), &status) == 0;
}

/* Anyone can plant a marker in a folder like /tmp, though root owns it. */
static bool is_searched(const struct settings *settings, const char *folder)
{
    const mode_t shared = S_ISVTX | S_IWOTH;
    struct stat status;
    return !path_within(settings->home, folder) && stat(folder, &status) == 0 &&
           status.st_uid == geteuid() && (status.st_mode & shared) != shared;
}

static const char *search(struct arena *arena, const struct settings *settings)
{
    for (const char *at = settings->folder; is_searched(settings, at); at = path_parent(arena, at))
        if (holds(arena, at, ".git") || holds(arena, at, ".qoder"))
            return at;
    return settings->folder;
}

static bool take_named(struct arena *arena, const char *named, struct settings *settings,
                       struct error *error)
{
    if (!*named)
        return error_set(error, "--workspace: the value is empty");
    struct expansion expansion = {
        .base = settings->folder, .home = settings->home, .is_typed = true};
    const char *path =
        settings->folder ? expand_path(arena, &expansion, named, TYPE_PATH, error) : named;
    if (!path)
        return error_wrap(error, "--workspace %s", named);
    struct stat status;
    settings->workspace = path_real(arena, path);
    if (!settings->workspace || stat(settings->workspace, &status) < 0)
        return error_errno(error, "--workspace %s", named);
    if (!settings->folder)
        settings->folder = settings->workspace;
    return S_ISDIR(status.st_mode) || error_set(error, "--workspace %s: not a folder", named);
}

const char *workspace_config_folder(struct arena *arena)
{
    const char *home = state_home_folder(arena);
    const char *moved = text_from_environment("QODER_CONFIG_DIR");
    if (!moved)
        return path_join(arena, home, ".qoder");
    return text_starts_with(moved, "~/") ? path_join(arena, home, moved + 2) : moved;
}

/* As a rule it lies right in the home folder, which every run has resolved already. */
static const char *real_config_folder(struct arena *arena, const struct settings *settings)
{
    const char *folder = path_join(arena, settings->folder, workspace_config_folder(arena));
    struct stat status;
    bool is_real = text_equal(folder, path_join(arena, settings->home, ".qoder")) &&
                   (lstat(folder, &status) < 0 || !S_ISLNK(status.st_mode));
    return is_real ? folder : path_resolve(arena, folder);
}

bool workspace_find(struct arena *arena, const char *named, struct settings *settings,
                    struct error *error)
{
    char folder[PATH_MAX];
    if (getcwd(folder, sizeof folder))
        settings->folder = arena_copy(arena, folder);
    else if (!named)
        return error_errno(error, "cannot find the current folder; change to another");
    settings->home = path_resolve(arena, state_home_folder(arena));
    if (!named)
        settings->workspace = search(arena, settings);
    else if (!take_named(arena, named, settings, error))
        return false;
    settings->config_folder = real_config_folder(arena, settings);
    return true;
}

bool workspace_check(const struct settings *settings, struct error *error)
{
    const char *workspace = settings->workspace;
    if (!path_within(settings->home, workspace))
        return true;
    return error_set(error,
                     "%s %s your home folder, too much to make writable unasked; change to a "
                     "project's folder, or name this one with --workspace",
                     workspace, text_equal(workspace, settings->home) ? "is" : "holds");
}

/* Whoever owns them, since deny lists only restrict; but not where anyone could stop our runs. */
struct strings workspace_enclosing(struct arena *arena, const struct settings *settings)
{
    struct strings folders = {0};
    for (const char *at = path_parent(arena, settings->workspace); !path_within(settings->home, at);
         at = path_parent(arena, at)) {
        if (!holds(arena, at, ".qoder"))
            continue;
        struct stat status;
        if (stat(at, &status) == 0 && (is_searched(settings, at) || !(status.st_mode & S_IWOTH)))
            strings_add(arena, &folders, at);
    }
    return folders;
}
