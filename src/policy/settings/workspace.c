#include "policy/settings/workspace.h"

#include "base/path.h"
#include "base/state.h"
#include "policy/settings/expand.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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
        if (path_has_entry(arena, at, ".git") ||
            path_has_entry(arena, at, workspace_project_name()))
            return at;
    return settings->folder;
}

static bool take_named(struct arena *arena, const char *named, struct settings *settings,
                       struct error *error)
{
    if (!*named)
        return error_set(error, "--workspace: the value is empty");
    struct path_expansion expansion = {
        .base = settings->folder, .home = settings->home, .is_typed = true};
    const char *path =
        settings->folder ? expand_path(arena, &expansion, named, TYPE_PATH, error) : named;
    if (!path)
        return error_wrap(error, "--workspace %s", named);
    struct stat status;
    settings->workspace_named = path;
    settings->workspace = workspace_at(path_real(arena, path));
    if (!settings->workspace.identity || stat(settings->workspace.identity, &status) < 0)
        return error_errno(error, "--workspace %s", named);
    if (!settings->folder)
        settings->folder = settings->workspace.identity;
    return S_ISDIR(status.st_mode) || error_set(error, "--workspace %s: not a folder", named);
}

const char *workspace_project_name(void)
{
    const char *name = text_from_environment("QODER_CONFIG_DIR_NAME");
    return name ? name : ".qoder";
}

/* The variable that moves the user's folder, or NULL. An empty QODER_CLI_HOME hides Gemini's. */
static const char *moving_variable(void)
{
    if (text_from_environment("QODER_CONFIG_DIR"))
        return "QODER_CONFIG_DIR";
    const char *name = getenv("QODER_CLI_HOME") ? "QODER_CLI_HOME" : "GEMINI_CLI_HOME";
    return text_from_environment(name) ? name : NULL;
}

const char *workspace_config_folder(struct arena *arena)
{
    const char *variable = moving_variable();
    const char *place = variable ? text_from_environment(variable) : state_home_folder(arena);
    return text_equal(variable, "QODER_CONFIG_DIR")
               ? place
               : path_join(arena, place, workspace_project_name());
}

/* Qoder CLI would compose the accents U+0300 to U+036F with their letters, and we cannot. */
static bool is_folder_name(const char *name)
{
    static const char *const taken[] = {".git",    ".svn",         ".hg",
                                        ".vscode", ".idea",        ".husky",
                                        ".github", "node_modules", "bower_components"};
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        if (strcasecmp(name, taken[i]) == 0)
            return false;
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        if (*at < 0x80 ? !isalnum(*at) && !strchr("._- ", *at)
                       : *at == 0xcc || (*at == 0xcd && at[1] < 0xb0))
            return false;
    return *name != ' ' && !strchr(". ", name[strlen(name) - 1]) && strlen(name) <= NAME_MAX;
}

/* Refuses values with which our folders would not be Qoder CLI's. */
static bool check_variables(struct error *error)
{
    const char *variable = moving_variable();
    if (variable && *text_from_environment(variable) == '~')
        return error_set(error,
                         "%s starts with ~, which Qoder CLI takes for a folder's name; write the "
                         "path in full",
                         variable);
    return is_folder_name(workspace_project_name()) ||
           error_set(error,
                     "QODER_CONFIG_DIR_NAME: \"%.80s\" cannot name Qoder CLI's folder; choose a "
                     "name of letters (with composed accents), digits and ._- that no other tool "
                     "uses",
                     workspace_project_name());
}

/* These variables often name a place in the project, where a clone or a command could have put
 * settings, or a link to some. QODER_CONFIG_DIR is the user's word that the place is safe. */
static bool check_moved_home(struct arena *arena, const struct settings *settings,
                             struct error *error)
{
    const char *variable = moving_variable();
    if (!variable || text_equal(variable, "QODER_CONFIG_DIR") ||
        path_within(settings->home, settings->workspace.identity) ||
        access(settings->config_folder, F_OK) < 0)
        return true;
    const char *folder =
        path_clean(arena, path_join(arena, settings->folder, workspace_config_folder(arena)));
    for (const char *at = folder; !text_equal(at, "/"); at = path_parent(arena, at))
        if (path_within(path_resolve(arena, at), settings->workspace.identity))
            return error_set(error,
                             "%s puts your own settings in the workspace, at %s, where a command "
                             "may have written them; if they are yours, name that folder in "
                             "QODER_CONFIG_DIR",
                             variable, folder);
    return true;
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
    if (!check_variables(error))
        return false;
    if (getcwd(folder, sizeof folder))
        settings->folder = arena_copy(arena, folder);
    else if (!named)
        return error_errno(error, "cannot find the current folder; change to another");
    settings->home = path_resolve(arena, state_home_folder(arena));
    if (!named)
        settings->workspace = workspace_at(search(arena, settings));
    else if (!take_named(arena, named, settings, error))
        return false;
    settings->config_folder = real_config_folder(arena, settings);
    return check_moved_home(arena, settings, error);
}

bool workspace_check(const struct settings *settings, struct error *error)
{
    const char *workspace = settings->workspace.identity;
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
    for (const char *at = path_parent(arena, settings->workspace.identity);
         !path_within(settings->home, at); at = path_parent(arena, at)) {
        if (!path_has_entry(arena, at, workspace_project_name()))
            continue;
        struct stat status;
        if (stat(at, &status) == 0 && (is_searched(settings, at) || !(status.st_mode & S_IWOTH)))
            strings_add(arena, &folders, at);
    }
    return folders;
}
