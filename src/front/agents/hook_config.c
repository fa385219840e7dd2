#include "front/agents/hook_config.h"

#include "base/file.h"
#include "base/path.h"
#include "formats/json_edit.h"
#include "front/agents/rewrite.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

/* Agents carry on after any other status, such as that of a program that was removed. */
#define OR_BLOCK " || exit 2"
/* At the end of a turn, that status would make the agent go on. */
#define OR_PASS " || true"

struct edit {
    struct arena *arena;
    const struct hook_protocol *protocol;
    const char *event;
    const char *command; /* that is wanted, or NULL */
    struct json_document document;
    const struct json *hooks;
    const struct json *groups; /* of our event */
};

static bool parse(struct edit *edit, const char *text, size_t length, struct error *error)
{
    if (!json_lenient_parse(edit->arena, text, length, &edit->document, error))
        return false;
    edit->hooks = json_get(edit->document.root, "hooks");
    edit->groups = json_get(edit->hooks, edit->event);
    if (edit->document.root->type != JSON_OBJECT)
        return error_set(error, "expected an object");
    if (edit->hooks && edit->hooks->type != JSON_OBJECT)
        return error_set(error, "line %u: hooks: expected an object", edit->hooks->line);
    if (edit->groups && edit->groups->type != JSON_ARRAY)
        return error_set(error, "line %u: hooks.%s: expected a list", edit->groups->line,
                         edit->event);
    return true;
}

bool hook_config_is_ours(struct arena *arena, const struct hook_protocol *protocol,
                         const char *command)
{
    return command &&
           (text_ends_with(command, arena_format(arena, "qodersbx hook %s", protocol->name)) ||
            text_ends_with(command, arena_format(arena, " hook %s" OR_PASS, protocol->name)) ||
            text_ends_with(command, arena_format(arena, " hook %s" OR_BLOCK, protocol->name)));
}

static const char *wanted_matcher(struct arena *arena, const struct hook_protocol *protocol)
{
    return protocol->other_tool
               ? arena_format(arena, "%s|%s", protocol->shell_tool, protocol->other_tool)
               : protocol->shell_tool;
}

static bool is_sound_group(struct arena *arena, const struct hook_protocol *protocol,
                           const struct json *group)
{
    return text_equal(json_get_text(group, "matcher"), wanted_matcher(arena, protocol)) &&
           !json_is_true(json_get(group, "async"));
}

/* Others, such as "if", "once" and "async", keep a hook from some commands. */
static bool is_harmless_key(const char *key)
{
    static const char *const harmless[] = {"type", "command",     "onFailure",    "timeout",
                                           "name", "description", "statusMessage"};
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (text_equal(key, harmless[i]))
            return true;
    return false;
}

const char *hook_config_find_flaw(struct arena *arena, const struct hook_protocol *protocol,
                                  const struct json *group, const struct json *handler)
{
    if (!is_sound_group(arena, protocol, group))
        return arena_format(arena, "its group must have the matcher %s, and not be async",
                            wanted_matcher(arena, protocol));
    if (!text_equal(json_get_text(handler, "type"), "command"))
        return "its type is not \"command\"";
    JSON_EACH (member, handler)
        if (!is_harmless_key(member->key))
            return arena_format(arena, "it has \"%s\"", member->key);
    if (!text_ends_with(json_get_text(handler, "command"), OR_BLOCK))
        return "it does not block when qodersbx is missing";
    const struct json *timeout = json_get(handler, "timeout");
    bool blocks =
        protocol->has_on_failure
            ? text_equal(json_get_text(handler, "onFailure"), "block")
            : !timeout || json_number(timeout, 0) / protocol->timeout_per_second > HOOK_DEADLINE_S;
    return blocks ? NULL : "it does not block when it times out";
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

struct hook_config_entries {
    bool has_wanted;
    const struct json *stale; /* an entry of ours that has to go, or NULL */
    const struct json *place; /* the list that holds one, if the wanted one can go there too */
};

static bool is_for_commands(const struct edit *edit)
{
    return edit->event == edit->protocol->event;
}

static struct hook_config_entries find_entries(const struct edit *edit)
{
    struct hook_config_entries found = {0};
    JSON_EACH (group, edit->groups) {
        const struct json *handlers = json_get(group, "hooks");
        JSON_EACH (handler, handlers) {
            const char *command = json_get_text(handler, "command");
            if (!hook_config_is_ours(edit->arena, edit->protocol, command))
                continue;
            if (!found.has_wanted && text_equal(command, edit->command) &&
                (!is_for_commands(edit) ||
                 !hook_config_find_flaw(edit->arena, edit->protocol, group, handler)))
                found.has_wanted = true;
            else
                found.stale = widen(edit, group, handler);
            if (handlers->type == JSON_ARRAY &&
                (!is_for_commands(edit) || is_sound_group(edit->arena, edit->protocol, group)))
                found.place = handlers;
        }
    }
    return found;
}

/* An old entry's place is kept, since Codex knows the hooks that it trusts by their places. */
static const char *with_entry(const struct edit *edit, const struct json *place)
{
    struct arena *arena = edit->arena;
    const char *event = edit->event;
    struct json *hooks = json_new(arena, JSON_OBJECT);
    struct json *groups = json_put_array(arena, hooks, event);
    struct json *group = json_put_object(arena, groups, NULL);
    if (is_for_commands(edit))
        json_put_text(arena, group, "matcher", wanted_matcher(arena, edit->protocol));
    struct json *handler = json_put_object(arena, json_put_array(arena, group, "hooks"), NULL);
    json_put_text(arena, handler, "type", "command");
    json_put_text(arena, handler, "command", edit->command);
    if (edit->protocol->has_on_failure && is_for_commands(edit))
        json_put_text(arena, handler, "onFailure", "block");
    if (place)
        return json_edit_append(arena, &edit->document, place, NULL, handler);
    if (edit->groups)
        return json_edit_append(arena, &edit->document, edit->groups, NULL, group);
    if (edit->hooks)
        return json_edit_append(arena, &edit->document, edit->hooks, event, groups);
    return json_edit_append(arena, &edit->document, edit->document.root, "hooks", hooks);
}

/* Each step's text is parsed again, so a file that would not read back is never written. */
static bool revise(struct edit *edit, enum hook_config_change *change, struct error *error)
{
    struct hook_config_entries found = find_entries(edit);
    if (edit->command && !found.has_wanted) {
        const char *text = with_entry(edit, found.place);
        *change = *change == HOOK_CONFIG_ADDED || is_for_commands(edit) ? HOOK_CONFIG_ADDED
                                                                        : HOOK_CONFIG_UPDATED;
        if (!parse(edit, text, strlen(text), error))
            return false;
    }
    while ((found = find_entries(edit)).stale) {
        const char *text = json_edit_remove(edit->arena, &edit->document, found.stale);
        *change = edit->command ? HOOK_CONFIG_UPDATED : HOOK_CONFIG_REMOVED;
        if (!parse(edit, text, strlen(text), error))
            return false;
    }
    return true;
}

static bool revise_all(struct edit *edit, const char *program, enum hook_config_change *change,
                       struct error *error)
{
    const struct hook_protocol *protocol = edit->protocol;
    const char *events[] = {protocol->event, HOOK_START_EVENT, protocol->end_event};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        edit->event = events[i];
        if (program)
            edit->command =
                arena_format(edit->arena, "%s hook %s%s", rewrite_quote(edit->arena, program),
                             protocol->name, is_for_commands(edit) ? OR_BLOCK : OR_PASS);
        if (!parse(edit, edit->document.text, edit->document.length, error) ||
            !revise(edit, change, error))
            return false;
    }
    return true;
}

bool hook_config_set(struct arena *arena, const struct hook_protocol *protocol, const char *path,
                     const char *program, enum hook_config_change *change, struct error *error)
{
    struct edit edit = {.arena = arena, .protocol = protocol};
    *change = HOOK_CONFIG_UNCHANGED;
    if (program && !file_make_folders(path_parent(arena, path), 0700, error))
        return false;
    AUTO_CLOSE int lock = open(path_parent(arena, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    size_t length = 0;
    struct stat status = {.st_mode = 0600};
    const char *text =
        lstat(path, &status) == 0 ? file_read(arena, path, HOOK_CONFIG_MAX_BYTES, &length) : NULL;
    if (!text && (errno != ENOENT || S_ISLNK(status.st_mode)))
        return error_errno(error, "cannot read %s", path);
    edit.document = (struct json_document){.text = text ?: "", .length = length};
    if (!revise_all(&edit, program, change, error))
        return error_wrap(error, "%s was left as it is", path);
    return *change == HOOK_CONFIG_UNCHANGED ||
           file_replace(path, edit.document.text, edit.document.length, status.st_mode & 0777,
                        error);
}
