#include "agent/registry.h"

#include "agent/rewrite.h"
#include "util/file.h"
#include "util/json_edit.h"
#include "util/path.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

/* Agents carry on after any other status, such as that of a program that was removed. */
#define OR_BLOCK " || exit 2"
enum { MAX_SETTINGS_BYTES = 16 << 20 };

struct edit {
    struct arena *arena;
    const struct protocol *protocol;
    const char *command; /* that is wanted, or NULL */
    const char *matcher;
    struct json_document document;
    const struct json *hooks;
    const struct json *groups; /* of our event */
};

static bool parse(struct edit *edit, const char *text, size_t length, struct error *error)
{
    if (!json_lenient_parse(edit->arena, text, length, &edit->document, error))
        return false;
    edit->hooks = json_get(edit->document.root, "hooks");
    edit->groups = json_get(edit->hooks, edit->protocol->event);
    if (edit->document.root->type != JSON_OBJECT)
        return error_set(error, "expected an object");
    if (edit->hooks && edit->hooks->type != JSON_OBJECT)
        return error_set(error, "line %u: hooks: expected an object", edit->hooks->line);
    if (edit->groups && edit->groups->type != JSON_ARRAY)
        return error_set(error, "line %u: hooks.%s: expected a list", edit->groups->line,
                         edit->protocol->event);
    return true;
}

static bool is_ours(const struct edit *edit, const char *command)
{
    const char *name = edit->protocol->name;
    return command &&
           (text_ends_with(command, arena_format(edit->arena, "qodersbx hook %s", name)) ||
            text_ends_with(command, arena_format(edit->arena, " hook %s" OR_BLOCK, name)));
}

/* The handler, or the outermost thing that holds nothing else. */
static const struct json *widen(const struct edit *edit, const struct json *group,
                                const struct json *handler)
{
    const struct json *handlers = json_get(group, "hooks");
    if (handlers->first != handlers->last)
        return handler;
    if (edit->groups->first != edit->groups->last)
        return group;
    return edit->hooks->first != edit->hooks->last ? edit->groups : edit->hooks;
}

/* An entry of ours that has to go, or NULL. */
static const struct json *find_stale(const struct edit *edit, bool *has_wanted)
{
    *has_wanted = false;
    JSON_EACH (group, edit->groups) {
        JSON_EACH (handler, json_get(group, "hooks")) {
            const char *command = json_text(json_get(handler, "command"));
            if (!is_ours(edit, command))
                continue;
            if (*has_wanted || !text_equal(command, edit->command) ||
                !text_equal(json_text(json_get(group, "matcher")), edit->matcher))
                return widen(edit, group, handler);
            *has_wanted = true;
        }
    }
    return NULL;
}

static const char *with_entry(const struct edit *edit)
{
    struct arena *arena = edit->arena;
    const char *event = edit->protocol->event;
    struct json *hooks = json_new(arena, JSON_OBJECT);
    struct json *groups = json_put_array(arena, hooks, event);
    struct json *group = json_put_object(arena, groups, NULL);
    json_put_text(arena, group, "matcher", edit->matcher);
    struct json *handler = json_put_object(arena, json_put_array(arena, group, "hooks"), NULL);
    json_put_text(arena, handler, "type", "command");
    json_put_text(arena, handler, "command", edit->command);
    if (edit->groups)
        return json_edit_append(arena, &edit->document, edit->groups, NULL, group);
    if (edit->hooks)
        return json_edit_append(arena, &edit->document, edit->hooks, event, groups);
    return json_edit_append(arena, &edit->document, edit->document.root, "hooks", hooks);
}

/* Each step's text is parsed again, so a file that would not read back is never written. */
static bool revise(struct edit *edit, bool *changed, struct error *error)
{
    bool has_wanted;
    for (const struct json *stale; (stale = find_stale(edit, &has_wanted)); *changed = true) {
        const char *text = json_edit_remove(edit->arena, &edit->document, stale);
        if (!parse(edit, text, strlen(text), error))
            return false;
    }
    if (has_wanted || !edit->command)
        return true;
    const char *text = with_entry(edit);
    *changed = true;
    return parse(edit, text, strlen(text), error);
}

bool registry_set(struct arena *arena, const struct protocol *protocol, const char *path,
                  const char *program, bool *changed, struct error *error)
{
    struct edit edit = {.arena = arena, .protocol = protocol, .matcher = protocol->shell_tool};
    if (protocol->other_tool)
        edit.matcher = arena_format(arena, "%s|%s", protocol->shell_tool, protocol->other_tool);
    if (program)
        edit.command = arena_format(arena, "%s hook %s" OR_BLOCK, rewrite_quote(arena, program),
                                    protocol->name);
    *changed = false;
    if (program && !file_make_folders(path_parent(arena, path), 0700, error))
        return false;
    AUTO_CLOSE int lock = open(path_parent(arena, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    size_t length = 0;
    struct stat status = {.st_mode = 0600};
    const char *text =
        lstat(path, &status) == 0 ? file_read(arena, path, MAX_SETTINGS_BYTES, &length) : NULL;
    if (!text && (errno != ENOENT || S_ISLNK(status.st_mode)))
        return error_errno(error, "cannot read %s", path);
    if (!parse(&edit, text ? text : "", length, error) || !revise(&edit, changed, error))
        return error_wrap(error, "%s was left as it is", path);
    return !*changed || file_replace(path, edit.document.text, edit.document.length,
                                     status.st_mode & 0777, error);
}
