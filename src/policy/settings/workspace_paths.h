/* Paths in a workspace whose files may be a copy. The user and the settings name a file by the
 * workspace's identity, the host finds it among the files, and a sandbox shows it inside. A path
 * that lies outside the workspace is the same to all three. */
#pragma once

#include "base/path.h"
#include "policy/settings/settings.h"

static inline bool workspace_is_copy(const struct workspace *workspace)
{
    return !text_equal(workspace->files, workspace->identity);
}

/* Of a real path among the files; NULL for any other. */
static inline const char *workspace_relative(const struct workspace *workspace, const char *real)
{
    return path_below(real, workspace->files);
}

/* For messages. */
static inline const char *workspace_short_name(const struct workspace *workspace, const char *real)
{
    const char *relative = workspace_relative(workspace, real);
    return relative && *relative ? relative : real;
}

/* Whether the real path is the workspace, or a folder above it as the user sees it. */
static inline bool workspace_lies_in(const struct workspace *workspace, const char *real)
{
    return text_equal(workspace->files, real) || path_within(workspace->identity, real);
}

/* These three take a path under the identity or among the files. */
static inline const char *workspace_to_files(struct arena *arena, const struct workspace *workspace,
                                             const char *path)
{
    return workspace_relative(workspace, path)
               ? path
               : path_rebase(arena, path, workspace->identity, workspace->files);
}

static inline const char *workspace_to_identity(struct arena *arena,
                                                const struct workspace *workspace, const char *path)
{
    return path_rebase(arena, path, workspace->files, workspace->identity);
}

static inline const char *workspace_to_inside(struct arena *arena,
                                              const struct workspace *workspace, const char *path)
{
    return path_rebase(arena, workspace_to_files(arena, workspace, path), workspace->files,
                       workspace->inside);
}

static inline bool workspace_is_task(const struct settings *settings)
{
    return settings->task.name && workspace_is_copy(&settings->workspace);
}
