#include "front/agents/hook_check.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "formats/json_lenient.h"
#include "front/agents/hook_config.h"

#include <string.h>

void hook_check_fail(struct hook_check *check, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    strings_add_once(check->arena, &check->status.reasons,
                     arena_vformat(check->arena, format, arguments));
    va_end(arguments);
}

/* The first thing that we read past and the agent does not, or NULL. */
static const char *find_unsupported_syntax(const struct json_document *document,
                                           bool takes_comments)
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

struct agent_file hook_check_parse(struct hook_check *check, const char *path, struct error *error)
{
    struct agent_file file = {.path = path};
    struct json_document document;
    size_t length;
    const char *text = file_read(check->arena, path, HOOK_CONFIG_MAX_BYTES, &length);
    if (!text) {
        error_errno(error, "it cannot be read");
    } else if (json_lenient_parse(check->arena, text, length, &document, error)) {
        const char *unsupported =
            find_unsupported_syntax(&document, check->protocol->takes_comments);
        if (unsupported)
            error_set(error, "%s", unsupported);
        else
            file.root = document.root;
    }
    return file;
}

struct hook_check hook_check_start(struct arena *arena, const struct hook_protocol *protocol,
                                   const struct settings *settings, struct error *error)
{
    struct hook_check check = {.arena = arena,
                               .protocol = protocol,
                               .settings = settings,
                               .folder = hook_protocol_settings_folder(arena, protocol)};
    check.user = hook_check_parse(&check, hook_protocol_settings_file(arena, protocol), error);
    return check;
}

struct agent_file hook_check_read(struct hook_check *check, const char *folder, const char *name)
{
    struct error ignored;
    return hook_check_parse(check, path_join(check->arena, folder, name), &ignored);
}

void hook_check_read_project(struct hook_check *check, struct agent_files *files, const char *name)
{
    const struct settings *settings = check->settings;
    if (!text_equal(settings->workspace.files, settings->folder))
        PUSH(check->arena, files, hook_check_read(check, settings->workspace.files, name));
    if (!text_equal(settings->folder, settings->home))
        PUSH(check->arena, files, hook_check_read(check, settings->folder, name));
}

void hook_check_read_all(struct hook_check *check, struct agent_files *files, const char *folder,
                         const char *pattern)
{
    struct strings paths = dirents_matches(check->arena, folder, pattern);
    EACH (path, &paths)
        PUSH(check->arena, files, hook_check_read(check, "/", *path));
}

const struct json *hook_check_get(struct hook_check *check, const struct agent_file *file,
                                  const char *key)
{
    const struct json *value = file->root;
    struct strings names = text_split(check->arena, key, ".");
    EACH (name, &names)
        value = json_get(value, *name);
    return value;
}

const char *hook_check_who_sets(struct hook_check *check, const struct agent_files *files,
                                const char *key, bool truth)
{
    const char *path = NULL;
    EACH (file, files) {
        const struct json *value = hook_check_get(check, file, key);
        if (value && value->type == JSON_BOOL)
            path = value->truth == truth ? file->path : NULL;
    }
    return path;
}

void hook_check_add_hooks(struct hook_check *check, const struct agent_file *file)
{
    JSON_EACH (group, json_get(json_get(file->root, "hooks"), check->protocol->event))
        JSON_EACH (handler, json_get(group, "hooks"))
            PUSH(check->arena, &check->entries, (struct hook_entry){file->path, group, handler});
}

static bool is_enabled(const struct agent_files *files, const char *plugin)
{
    const struct json *last = NULL;
    EACH (file, files)
        last = json_get(json_get(file->root, "enabledPlugins"), plugin) ?: last;
    return json_is_true(last);
}

void hook_check_add_plugins(struct hook_check *check, const struct agent_files *files,
                            const char *list)
{
    JSON_EACH (plugin, json_get(hook_check_read(check, check->folder, list).root, "plugins")) {
        JSON_EACH (copy, plugin) {
            const char *folder = json_get_text(copy, "installPath");
            if (!folder || !plugin->key || !is_enabled(files, plugin->key))
                continue;
            struct agent_file file = hook_check_read(check, folder, "hooks/hooks.json");
            hook_check_add_hooks(check, &file);
        }
    }
}

bool hook_check_is_ours(struct hook_check *check, const struct json *handler)
{
    return hook_config_is_ours(check->arena, check->protocol, json_get_text(handler, "command"));
}

const struct hook_entry *hook_check_find_ours(struct hook_check *check)
{
    const struct hook_entry *first = NULL;
    EACH (entry, &check->entries) {
        if (!hook_check_is_ours(check, entry->handler))
            continue;
        if (hook_check_is_managed(entry))
            return entry;
        first = first ?: entry;
    }
    return first;
}

bool hook_check_is_managed(const struct hook_entry *entry)
{
    return path_within(entry->path, "/etc");
}
