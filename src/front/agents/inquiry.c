#include "front/agents/inquiry.h"

#include "base/file.h"
#include "base/path.h"
#include "formats/json_lenient.h"
#include "front/agents/registry.h"

#include <glob.h>
#include <string.h>

void inquiry_object(struct inquiry *inquiry, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    strings_add_once(inquiry->arena, &inquiry->status.reasons,
                     arena_vformat(inquiry->arena, format, arguments));
    va_end(arguments);
}

/* The first thing that we read past and the agent does not, or NULL. */
static const char *find_lenience(const struct json_document *document, bool takes_comments)
{
    if (document->is_utf16)
        return "it is UTF-16";
    for (size_t at = 0; at < document->length; at++) {
        const char *here = document->text + at;
        if (*here == document->strict[at])
            continue;
        if (*here == ',')
            return "it has a comma before a closing bracket";
        if (*here == '/' && !takes_comments)
            return "it has a comment";
        const char *end = text_starts_with(here, "/*") ? strstr(here + 2, "*/") : NULL;
        if (*here == '/')
            at += end ? (size_t)(end + 1 - here) : strcspn(here, "\n");
    }
    return NULL;
}

struct agent_file inquiry_parse(struct inquiry *inquiry, const char *path, struct error *error)
{
    struct agent_file file = {.path = path};
    struct json_document document;
    size_t length;
    const char *text = file_read(inquiry->arena, path, REGISTRY_MAX_BYTES, &length);
    if (!text) {
        error_errno(error, "it cannot be read");
    } else if (json_lenient_parse(inquiry->arena, text, length, &document, error)) {
        const char *lenience = find_lenience(&document, inquiry->protocol->takes_comments);
        if (lenience)
            error_set(error, "%s", lenience);
        else
            file.root = document.root;
    }
    return file;
}

struct agent_file inquiry_read(struct inquiry *inquiry, const char *folder, const char *name)
{
    struct error ignored;
    return inquiry_parse(inquiry, path_join(inquiry->arena, folder, name), &ignored);
}

void inquiry_read_project(struct inquiry *inquiry, struct agent_files *files, const char *name)
{
    const struct settings *settings = inquiry->settings;
    if (!text_equal(settings->workspace.identity, settings->folder))
        PUSH(inquiry->arena, files, inquiry_read(inquiry, settings->workspace.identity, name));
    if (!text_equal(settings->folder, settings->home))
        PUSH(inquiry->arena, files, inquiry_read(inquiry, settings->folder, name));
}

void inquiry_read_all(struct inquiry *inquiry, struct agent_files *files, const char *folder,
                      const char *pattern)
{
    AUTO_BUFFER struct buffer whole = {0};
    for (const char *at = folder; *at; at++)
        buffer_format(&whole, strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
    buffer_format(&whole, "/%s", pattern);
    glob_t found = {0};
    if (glob(buffer_text(&whole), 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            PUSH(inquiry->arena, files, inquiry_read(inquiry, "/", found.gl_pathv[i]));
    globfree(&found);
}

const struct json *inquiry_get(struct inquiry *inquiry, const struct agent_file *file,
                               const char *key)
{
    const struct json *value = file->root;
    struct strings names = text_split(inquiry->arena, key, ".");
    EACH (name, &names)
        value = json_get(value, *name);
    return value;
}

const char *inquiry_who_sets(struct inquiry *inquiry, const struct agent_files *files,
                             const char *key, bool truth)
{
    const char *path = NULL;
    EACH (file, files) {
        const struct json *value = inquiry_get(inquiry, file, key);
        if (value && value->type == JSON_BOOL)
            path = value->truth == truth ? file->path : NULL;
    }
    return path;
}

void inquiry_add_hooks(struct inquiry *inquiry, const struct agent_file *file)
{
    JSON_EACH (group, json_get(json_get(file->root, "hooks"), inquiry->protocol->event))
        JSON_EACH (handler, json_get(group, "hooks"))
            PUSH(inquiry->arena, &inquiry->entries,
                 (struct hook_entry){file->path, group, handler});
}

static bool is_enabled(const struct agent_files *files, const char *plugin)
{
    const struct json *last = NULL;
    EACH (file, files) {
        const struct json *value = json_get(json_get(file->root, "enabledPlugins"), plugin);
        last = value ? value : last;
    }
    return json_is_true(last);
}

void inquiry_add_plugins(struct inquiry *inquiry, const struct agent_files *files, const char *list)
{
    JSON_EACH (plugin, json_get(inquiry_read(inquiry, inquiry->folder, list).root, "plugins")) {
        JSON_EACH (copy, plugin) {
            const char *folder = json_text(json_get(copy, "installPath"));
            if (!folder || !plugin->key || !is_enabled(files, plugin->key))
                continue;
            struct agent_file file = inquiry_read(inquiry, folder, "hooks/hooks.json");
            inquiry_add_hooks(inquiry, &file);
        }
    }
}

bool inquiry_is_ours(struct inquiry *inquiry, const struct json *handler)
{
    return registry_is_ours(inquiry->arena, inquiry->protocol,
                            json_text(json_get(handler, "command")));
}

const struct hook_entry *inquiry_find_ours(struct inquiry *inquiry)
{
    EACH (entry, &inquiry->entries)
        if (inquiry_is_ours(inquiry, entry->handler))
            return entry;
    return NULL;
}
