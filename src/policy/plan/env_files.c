#include "policy/plan/env_files.h"

#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "formats/dotenv.h"
#include "policy/plan/place.h"
#include "policy/settings/layer.h"
#include "policy/settings/reader.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* As <(...) makes. */
static bool read_descriptor(const char *path, struct buffer *content, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    return (fd >= 0 && file_read_fd(fd, DOTENV_MAX_BYTES, content)) || reader_explain(path, error);
}

static bool read_file(struct arena *arena, const struct settings *settings, const char *path,
                      struct buffer *content, struct error *error)
{
    if (path_within(path, "/dev/fd") || path_within(path, "/proc/self/fd") ||
        text_equal(path, "/dev/stdin"))
        return read_descriptor(path, content, error);
    struct place place;
    if (!place_find_on_host(arena, path, &place))
        return reader_explain(path, error);
    /* Or a command could choose which of the user's files the next one gets. */
    const char *link = place_untrusted_link(
        &(struct draft){.arena = arena, .changeable = settings->writable}, &place);
    if (link)
        return error_set(error, "%s is a link that a sandbox can change; if you mean %s, name that",
                         link, place.real);
    size_t length = 0;
    const char *text = file_read_no_links(arena, place.real, DOTENV_MAX_BYTES, &length);
    if (!text)
        return reader_explain(path, error);
    buffer_add(content, text, length);
    return true;
}

/* -e NAME means the caller's own value. */
static bool is_passed(const struct settings *settings, const char *name)
{
    EACH (passed, &settings->pass_env)
        if (text_equal(passed->value, name))
            return getenv(name);
    return false;
}

static bool add_file(struct arena *arena, struct settings *settings, const char *given,
                     struct error *error)
{
    const char *colon = strrchr(path_name(given), ':');
    const char *path = colon ? arena_copy_bytes(arena, given, (size_t)(colon - given)) : given;
    struct strings chosen = text_split(arena, colon ? colon + 1 : "", ", ");
    if (colon && !chosen.count)
        return error_set(error, "%s: expected the names of variables after the colon", path);
    AUTO_ARENA struct arena scratch = {0};
    AUTO_BUFFER struct buffer content = {0};
    struct dotenv file;
    if (!read_file(&scratch, settings, path, &content, error))
        return false;
    if (!dotenv_parse(&scratch, buffer_text(&content), content.length, &file, error))
        return error_wrap(error, "%s", path);
    const char *origin = arena_format(arena, ENV_FILES_ORIGIN "%s", path);
    bool has_warned = false;
    EACH (name, colon ? &chosen : &file.names) {
        const char *value = map_get(&file.values, *name);
        if (!value)
            event_warning("%s does not set %s; add it there, or pass it with -e", path, *name);
        else if (!is_passed(settings, *name))
            PUSH(arena, &settings->set_env,
                 (struct setting){arena_format(arena, "%s=%s", *name, value), origin});
        if (map_get(&file.unknown, *name) && !has_warned) {
            has_warned = true;
            event_notice("%s: a ${...} in %s names no variable of the lines above, and is passed "
                         "as written; single quotes say that this is meant",
                         path, *name);
        }
    }
    return true;
}

bool env_files_apply(struct arena *arena, const struct settings **settings, struct error *error)
{
    if (!(*settings)->env_files.count)
        return true;
    struct settings *copy = arena_alloc(arena, sizeof *copy);
    *copy = **settings;
    copy->env_files = copy->set_env = (struct setting_list){0};
    EACH (file, &(*settings)->env_files)
        if (!add_file(arena, copy, file->value, error))
            return error_wrap(error, "%s", *file->origin == '-' ? file->origin : "envFiles");
    layer_add_items(arena, &copy->set_env, &(*settings)->set_env);
    *settings = copy;
    return true;
}
