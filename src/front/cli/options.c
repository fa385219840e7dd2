#include "front/cli/options.h"

#include "base/path.h"
#include "base/state.h"
#include "front/cli/flags.h"
#include "front/cli/say.h"
#include "policy/settings/load.h"
#include "policy/settings/workspace.h"

#include <string.h>

static const struct settings *pinned;

void options_pin(const struct settings *settings)
{
    pinned = settings;
}

static bool set_key(struct arena *arena, struct layer *flags, enum key_id id, const char *value,
                    struct error *error)
{
    const char *origin = id == KEY_PASS_ENV ? "-e" : keys[id].flag;
    if (id == KEY_PASS_ENV && strchr(value, '='))
        id = KEY_SET_ENV;
    if (!layer_put(arena, flags, id, value ? value : "true", origin, error))
        return error_wrap(error, "%s", origin);
    return id != KEY_BACKEND || layer_put(arena, flags, KEY_ENABLED, "true", origin, error);
}

static bool apply(struct arena *arena, const struct flag_found *found, struct load_request *request,
                  struct invocation *invocation, struct error *error)
{
    if (found->own) {
        if (found->own->present)
            *found->own->present = true;
        if (found->own->value)
            *found->own->value = found->value;
        if (found->own->values)
            strings_add(arena, found->own->values, found->value);
        return true;
    }
    switch (found->id) {
    case FLAG_WORKSPACE:
        request->workspace = found->value;
        return true;
    case FLAG_SETTINGS:
        strings_add(arena, &request->given, found->value);
        return true;
    case FLAG_SCRIPT:
        if (invocation->script)
            return error_set(error, "-c is given twice; join the scripts into one");
        invocation->script = found->value;
        return true;
    case FLAG_YES:
        invocation->yes = true;
        return true;
    case FLAG_ESCALATE:
        invocation->escalate = true;
        return true;
    case FLAG_ENFORCE:
        request->enforced = true;
        return true;
    case FLAG_DRY_RUN:
        invocation->dry_run = true;
        return true;
    case FLAG_QUIET:
        say_set_quiet(true);
        return true;
    case FLAG_HELP:
    case FLAG_VERSION:
        return error_set(error, "put %s before the other options", flags_get(found->id)->flag);
    default:
        return set_key(arena, request->flags, (enum key_id)found->id, found->value, error);
    }
}

static bool read_words(struct arena *arena, struct flag_reader *reader, unsigned traits,
                       struct load_request *request, struct invocation *invocation,
                       struct error *error)
{
    while (reader->letters || *reader->next) {
        struct flag_found found;
        if (flags_at_option(reader)) {
            if (!flags_take(arena, reader, &found, error) ||
                !apply(arena, &found, request, invocation, error))
                return false;
        } else if (text_equal(*reader->next, "--")) {
            reader->next++;
            break;
        } else if (traits & OPTIONS_AMONG_WORDS) {
            strings_add(arena, &invocation->words, *reader->next++);
        } else {
            break;
        }
    }
    for (; *reader->next; reader->next++)
        strings_add(arena, &invocation->words, *reader->next);
    return true;
}

static bool find_gone(struct arena *arena, const char *named, struct settings *settings)
{
    if (!named || (!settings->folder && *named != '/'))
        return false;
    const char *path = path_clean(arena, path_join(arena, settings->folder, named));
    settings->workspace = workspace_at(path_resolve(arena, path));
    return access(state_workspace_folder(arena, settings->workspace.identity), F_OK) == 0;
}

bool options_read_as(struct arena *arena, char **arguments, const struct own_option *own,
                     unsigned traits, struct invocation *invocation, struct error *error)
{
    struct flag_reader reader = {.next = arguments, .own = own};
    struct load_request request = {.flags = layer_new(arena, RANK_FLAGS, NULL),
                                   .any_folder = traits & OPTIONS_ANY_FOLDER,
                                   .runs_tools = traits & OPTIONS_RUNS_TOOLS};
    *invocation = (struct invocation){0};
    if (!read_words(arena, &reader, traits, &request, invocation, error))
        return false;
    if (pinned) {
        invocation->settings = *pinned;
        return true;
    }
    if (traits & OPTIONS_FOLDERS_ONLY)
        return workspace_find(arena, request.workspace, &invocation->settings, error) ||
               (traits & OPTIONS_MAY_BE_GONE && error->code == ENOENT &&
                find_gone(arena, request.workspace, &invocation->settings));
    if (traits & OPTIONS_NAMES_AGENT && invocation->words.count)
        request.agent = invocation->words.items[0];
    return load_settings(arena, &request, &invocation->settings, error);
}

bool options_read(struct arena *arena, char **arguments, const struct own_option *own,
                  struct invocation *invocation, struct error *error)
{
    return options_read_as(arena, arguments, own, 0, invocation, error);
}

char **options_copy(struct arena *arena, char **arguments)
{
    VECTOR(char *) copy = {0};
    for (char **each = arguments; *each; each++)
        PUSH(arena, &copy, arena_copy(arena, *each));
    return copy.items ? copy.items : arguments;
}
