#include "front/agents/shells.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/state.h"
#include "front/agents/self.h"
#include "policy/managed/managed.h"
#include "policy/settings/snapshot.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

enum { MAX_SNAPSHOT_BYTES = 64 << 20 };

static const char *const names[] = {"sh", "bash", "zsh"};
/* They shape the sandbox, so what the agent makes of them does not count. */
static const char *const pinned[] = {"PATH", "SHELL", "HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"};

static int lock_folder(const char *path, int how)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    return fd >= 0 && flock(fd, how) == 0 ? fd_take(&fd) : -1;
}

/* What an agent left running may still hold the lock, and need the shells. */
static void remove_if_unused(const char *folder)
{
    AUTO_CLOSE int lock = lock_folder(folder, LOCK_EX | LOCK_NB);
    struct error ignored;
    if (lock >= 0)
        file_remove_tree(AT_FDCWD, folder, &ignored);
}

/* Not in the workspace's state: were `clean` to remove it, PATH would lead to the real shells. */
static bool make_folder(struct arena *arena, struct shells *shells, struct error *error)
{
    const char *parent = path_join(arena, state_folder(arena), "shells");
    if (strchr(parent, ':'))
        return error_set(error, "PATH cannot hold %s; set XDG_STATE_HOME to a path with no colon",
                         parent);
    if (!state_make_folder(state_folder(arena), error) || !state_make_folder(parent, error))
        return false;
    AUTO_CLOSE int parent_lock = lock_folder(parent, LOCK_EX);
    struct strings leftovers = dirents_paths(arena, parent, DT_DIR);
    EACH (leftover, &leftovers)
        remove_if_unused(*leftover);
    shells->folder = mkdtemp(path_join(arena, parent, "XXXXXX"));
    shells->lock = shells->folder ? lock_folder(shells->folder, LOCK_EX) : -1;
    return shells->lock >= 0 || error_errno(error, "cannot make a folder in %s", parent);
}

static bool write_shell(struct arena *arena, const char *folder, const char *name,
                        const char *program, struct error *error)
{
    AUTO_BUFFER struct buffer script = {0};
    buffer_add_text(&script, "#!/bin/sh\n");
    for (size_t i = 0; i < COUNT_OF(pinned); i++) {
        const char *value = getenv(pinned[i]);
        if (value)
            buffer_format(&script, "export %s=%s\n", pinned[i], text_quote(arena, value));
        else
            buffer_format(&script, "unset %s\n", pinned[i]);
    }
    buffer_format(&script, "exec %s " SHELLS_FLAG " %s %s \"$@\"\n", text_quote(arena, program),
                  text_quote(arena, folder), name);
    const char *path = path_join(arena, folder, name);
    /* A search of PATH would pass over one that cannot run, to the real shell. */
    return file_replace(path, script.bytes, script.length, 0700, error) &&
           (access(path, X_OK) == 0 || error_errno(error, "cannot run %s", path));
}

bool shells_make(struct arena *arena, const struct settings *settings, struct shells *shells,
                 struct error *error)
{
    *shells = (struct shells){.lock = -1};
    AUTO_BUFFER struct buffer snapshot = {0};
    snapshot_write(settings, &snapshot);
    const char *program = self_safe_path(arena, &settings->writable, error);
    if (!program || !make_folder(arena, shells, error) ||
        !file_replace(path_join(arena, shells->folder, "settings"), snapshot.bytes, snapshot.length,
                      0600, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!write_shell(arena, shells->folder, names[i], program, error))
            return false;
    /* The agent runs git and the like itself, and must not find one that a command planted. */
    const char *search = process_safe_path(arena, &settings->writable);
    return (setenv("PATH", arena_format(arena, "%s:%s", shells->folder, search), 1) == 0 &&
            setenv("SHELL", path_join(arena, shells->folder, "bash"), 1) == 0) ||
           error_errno(error, "cannot set PATH and SHELL");
}

void shells_remove(struct shells *shells)
{
    fd_close(&shells->lock);
    if (shells->folder)
        remove_if_unused(shells->folder);
}

bool shells_load(struct arena *arena, const char *folder, struct settings *settings,
                 struct error *error)
{
    const char *path = path_join(arena, folder, "settings");
    size_t length;
    const char *bytes = file_read(arena, path, MAX_SNAPSHOT_BYTES, &length);
    if (!bytes)
        return error_errno(error, "start the agent again: cannot read %s", path);
    if (!snapshot_read(arena, bytes, length, settings))
        return error_set(error, "start the agent again: another qodersbx wrote %s", path);
    char current[PATH_MAX];
    settings->folder =
        getcwd(current, sizeof current) ? arena_copy(arena, current) : settings->workspace.identity;
    /* The policy holds as it is now, and not as it was at the agent's start. */
    if (!managed_load(arena, settings, error))
        return false;
    managed_add_denials(arena, settings);
    return true;
}

const char *shells_interpreter(struct arena *arena, const struct settings *settings,
                               const char *program)
{
    char head[64] = {0};
    AUTO_CLOSE int fd = open(program, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || read(fd, head, sizeof head - 1) < 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_starts_with(head, arena_format(arena, "#!/usr/bin/env %s\n", names[i])))
            return process_find(arena, names[i], &settings->writable);
    return NULL;
}
