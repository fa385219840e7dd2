#include "policy/settings/project.h"

#include "base/file.h"
#include "base/path.h"
#include "policy/settings/reader.h"
#include "policy/settings/workspace.h"

#include <string.h>
#include <sys/stat.h>

struct content {
    const char *bytes; /* NULL if there is no such file */
    size_t length;
};

/* A link is followed only while it stays in the project, and then checked again by the open. */
static bool read_file(struct arena *arena, struct project *project, const char *path,
                      struct content *content, struct error *error)
{
    content->bytes = file_read_no_links(arena, path, READER_MAX_BYTES, &content->length);
    if (!content->bytes && (errno == ELOOP || errno == ENOTDIR)) {
        const char *real = path_real(arena, path);
        if (real && !path_within(real, project->folder))
            return error_set(error,
                             "%s leads out of the workspace through a link; put a copy in its "
                             "place, and pass shared settings with --settings",
                             path);
        if (real) {
            strings_add(arena, &project->linked_files, real);
            content->bytes = file_read_no_links(arena, real, READER_MAX_BYTES, &content->length);
        }
    }
    return content->bytes || reader_is_missing() || reader_explain(path, error);
}

static bool read_layer(struct arena *arena, struct project *project, const char *name,
                       enum layer_rank rank, struct error *error)
{
    const char *path = path_join(arena, project->qoder_folder, name);
    struct content content;
    if (!read_file(arena, project, path, &content, error))
        return false;
    if (!content.bytes)
        return true;
    struct layer *layer = layer_new(arena, rank, path);
    PUSH(arena, &project->layers, layer);
    return reader_parse(arena, content.bytes, content.length, layer, error);
}

bool project_read(struct arena *arena, const struct settings *settings, const char *folder,
                  struct project *project, struct error *error)
{
    const char *qoder = path_join(arena, folder, workspace_project_name());
    *project = (struct project){.folder = folder, .qoder_folder = qoder};
    struct stat status;
    if (lstat(qoder, &status) < 0)
        return reader_is_missing() || reader_explain(qoder, error);
    /* In the home folder, these are the user's own settings, which were read already. */
    if (text_equal(qoder, settings->config_folder) ||
        (text_equal(folder, settings->home) &&
         text_equal(path_real(arena, qoder), settings->config_folder)))
        return true;
    project->has_qoder_folder = true;
    return read_layer(arena, project, "settings.json", RANK_PROJECT, error) &&
           read_layer(arena, project, "settings.local.json", RANK_LOCAL, error);
}

bool project_read_recipe(struct arena *arena, struct project *project, const char **recipe,
                         struct error *error)
{
    const char *path = path_join(arena, project->qoder_folder, PROJECT_RECIPE);
    struct content content = {0};
    if (project->has_qoder_folder && !read_file(arena, project, path, &content, error))
        return false;
    *recipe = content.bytes;
    return !content.bytes || strlen(content.bytes) == content.length ||
           error_set(error, "%s holds a NUL byte; save it as UTF-8", path);
}
