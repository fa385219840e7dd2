#include "base/state.h"

#include "base/file.h"
#include "base/path.h"
#include "base/sha256.h"

#include <fcntl.h>
#include <pwd.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

static const char *absolute_from_environment(const char *name)
{
    const char *value = text_from_environment(name);
    return value && *value == '/' ? value : NULL;
}

const char *state_home_folder(struct arena *arena)
{
    const char *home = absolute_from_environment("HOME");
    if (home)
        return path_clean(arena, home);
    const struct passwd *user = getpwuid(geteuid());
    return user ? path_clean(arena, user->pw_dir) : "/nonexistent";
}

const char *state_folder(struct arena *arena)
{
    const char *base = absolute_from_environment("XDG_STATE_HOME");
    if (!base)
        base = path_join(arena, state_home_folder(arena), ".local/state");
    return path_resolve(arena, path_join(arena, base, "qodersbx"));
}

const char *state_workspace_id(struct arena *arena, const char *workspace)
{
    struct sha256_hex hash = sha256_of(workspace, strlen(workspace));
    return arena_copy_bytes(arena, hash.text, 16);
}

const char *state_workspace_folder(struct arena *arena, const char *workspace)
{
    const char *state = state_folder(arena);
    struct strings parts = text_split(arena, path_below(workspace, state) ?: "", "/");
    if (parts.count > 4 && text_equal(parts.items[2], "tasks")) {
        parts.count = 4;
        return path_join(arena, state, strings_join(arena, &parts, "/"));
    }
    return arena_format(arena, "%s/workspaces/%s", state, state_workspace_id(arena, workspace));
}

const char *state_socket_folder(struct arena *arena)
{
    const char *base = absolute_from_environment("XDG_RUNTIME_DIR");
    struct stat status;
    /* su and sudo can leave the variable naming another user's folder. */
    if (base && stat(base, &status) == 0 && status.st_uid == geteuid())
        return path_join(arena, path_resolve(arena, base), "qodersbx");
    return path_join(arena, state_folder(arena), "run");
}

bool state_make_folder(const char *path, struct error *error)
{
    struct stat status;
    if (lstat(path, &status) < 0) {
        if (!file_make_folders(path, 0700, error))
            return error_hint(error, "set XDG_STATE_HOME to a folder that you can write");
        if (lstat(path, &status) < 0)
            return error_errno(error, "cannot examine %s", path);
    }
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return error_set(error, "%s is not a folder of your own; remove it", path);
    return (status.st_mode & 0777) == 0700 || chmod(path, 0700) == 0 ||
           error_errno(error, "cannot make %s private", path);
}

const char *state_file_path(struct arena *arena, const void *bytes, size_t length)
{
    return state_file_path_in(arena, state_folder(arena), bytes, length);
}

const char *state_file_path_in(struct arena *arena, const char *state, const void *bytes,
                               size_t length)
{
    struct sha256_hex hash = sha256_of(bytes, length);
    return arena_format(arena, "%s/files/%.32s", state, hash.text);
}

bool state_store_file(const char *path, const void *bytes, size_t length, mode_t mode,
                      struct error *error)
{
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && (size_t)status.st_size == length)
        return true;
    AUTO_ARENA struct arena arena = {0};
    return state_make_folder(path_parent(&arena, path), error) &&
           file_replace(path, bytes, length, mode, error);
}

int state_lock_folder(const char *folder, struct error *error)
{
    if (!state_make_folder(folder, error))
        return -1;
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0)
        return fd_take(&fd);
    error_errno(error, "cannot lock %s", folder);
    return -1;
}
