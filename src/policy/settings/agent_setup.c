#include "policy/settings/agent_setup.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/plan/names.h"
#include "policy/plan/plan.h"
#include "policy/plan/scan.h"
#include "policy/plan/secret_files.h"
#include "policy/settings/agent_filter.h"
#include "policy/settings/expand.h"

#include <string.h>
#include <sys/stat.h>

struct setup_reader {
    struct arena *arena;
    const struct settings *settings;
    const struct preset *preset;
    struct agent_setup *setup;
    struct error *error;
};

static const char *expand(struct arena *arena, const struct settings *settings, const char *text)
{
    struct path_expansion expansion = {.base = settings->workspace.files, .home = settings->home};
    struct error ignored;
    return text ? expand_path(arena, &expansion, expand_defaults(arena, text), TYPE_PATH, &ignored)
                : NULL;
}

/* "~/..." lies in the private home, and any other relative name in the login's folder. */
static const char *find_target(const struct setup_reader *reader, const char *to, const char *name)
{
    struct arena *arena = reader->arena;
    const char *in_home = to ? text_after(to, "~/") : NULL;
    const char *base = in_home ? PLAN_HOME : path_join(arena, AGENT_LOGINS, reader->preset->name);
    const char *path =
        to ? path_clean(arena, arena_format(arena, "%s/%s/%s", base, in_home ?: to, name)) : NULL;
    return path && path_within(path, base) ? path : NULL;
}

static void find_secrets(const struct setup_reader *reader, const char *folder)
{
    struct arena *arena = reader->arena;
    struct workspace tree = workspace_at(folder);
    struct walk_rules rules = scan_rules(&tree);
    struct walk_result walked = walk_tree(arena, &rules, NULL, -1);
    EACH (path, &walked.found) {
        struct name_rule rule = names_find_path(arena, *path);
        if (rule.kind == NAME_VCS)
            strings_add(arena, &reader->setup->repositories,
                        path_join(arena, *path, rule.detail ?: "config"));
        if (rule.kind == NAME_SECRET &&
            (!rule.detail || secret_files_hold(arena, *path, rule.detail)))
            strings_add(arena, &reader->setup->secrets, *path);
    }
}

/* A relative link would lead nowhere from the target, so a folder of links is taken apart. */
static void show(const struct setup_reader *reader, const char *source, const char *target,
                 bool is_entry)
{
    struct arena *arena = reader->arena;
    const char *real = path_real(arena, source);
    struct stat status;
    if (!real || stat(real, &status) < 0 || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
        return;
    bool is_folder = S_ISDIR(status.st_mode);
    bool is_frame = is_folder && !is_entry && dirents_paths(arena, real, DT_LNK).count;
    PUSH(arena, &reader->setup->items, (struct agent_item){source, target, NULL, is_frame});
    if (is_folder && !(is_entry && text_equal(real, source)))
        find_secrets(reader, real);
    struct strings entries = is_frame ? dirents_matches(arena, real, "*") : (struct strings){0};
    EACH (entry, &entries)
        show(reader, *entry, target ? path_join(arena, target, path_name(*entry)) : NULL, true);
}

static bool copy_settings(const struct setup_reader *reader, const char *source, const char *target)
{
    const char *content =
        agent_filter_file(reader->arena, reader->preset, source, reader->setup, reader->error);
    if (content && target)
        PUSH(reader->arena, &reader->setup->items,
             (struct agent_item){source, target, content, false});
    return content;
}

static bool read_folder(const struct setup_reader *reader, const struct json *entry)
{
    struct arena *arena = reader->arena;
    const char *from = expand(arena, reader->settings, json_get_text(entry, "from"));
    const char *to = json_get_text(entry, "to");
    if (!from)
        return true;
    JSON_EACH (pattern, json_get(entry, "show")) {
        struct strings paths = dirents_matches(arena, from, preset_text(arena, pattern));
        EACH (path, &paths)
            show(reader, *path, find_target(reader, to, path_below(*path, from)), false);
    }
    JSON_EACH (pattern, json_get(entry, "settings")) {
        struct strings paths = dirents_matches(arena, from, preset_text(arena, pattern));
        EACH (path, &paths)
            if (!copy_settings(reader, *path, find_target(reader, to, path_below(*path, from))))
                return false;
    }
    return true;
}

/* Claude Code keeps them in a file that holds its state too, and that it must be able to write. */
static bool read_servers(const struct setup_reader *reader, const struct json *entry)
{
    static const char target[] = PLAN_OWN_FOLDER "/servers.json";
    struct arena *arena = reader->arena;
    const char *from = expand(arena, reader->settings, json_get_text(entry, "from"));
    const char *option = json_get_text(entry, "option");
    if (!from || !option)
        return true;
    const char *content = agent_filter_servers(arena, from, reader->settings->workspace.identity,
                                               reader->setup, reader->error);
    if (content && *content) {
        PUSH(arena, &reader->setup->items, (struct agent_item){from, target, content, false});
        strings_add(arena, &reader->setup->arguments, arena_format(arena, "%s=%s", option, target));
    }
    return content;
}

static void find_projects_servers(const struct setup_reader *reader)
{
    JSON_EACH (file, json_get(reader->preset->header, "projectServers")) {
        const char *path = expand(reader->arena, reader->settings, file->key);
        const char *text = path ? file_read_no_links(reader->arena, path, 1 << 20, NULL) : NULL;
        if (text && json_text(file) && strstr(text, file->text))
            strings_add(reader->arena, &reader->setup->ungated, file->key);
    }
}

static void read_hook(const struct setup_reader *reader, const struct json *hook)
{
    struct arena *arena = reader->arena;
    struct agent_setup *setup = reader->setup;
    setup->asks = json_is_true(json_get(hook, "asks"));
    JSON_EACH (tool, json_get(hook, "shellTools"))
        if (json_text(tool))
            strings_add(arena, &setup->shell_tools, tool->text);
    JSON_EACH (file, json_get(hook, "files")) {
        const char *target = find_target(reader, file->key, "");
        if (target)
            PUSH(arena, &setup->items,
                 (struct agent_item){.target = target, .content = preset_text(arena, file)});
    }
}

struct agent_setup *agent_setup_read(struct arena *arena, const struct settings *settings,
                                     const struct preset *preset, struct error *error)
{
    struct agent_setup *setup = arena_alloc(arena, sizeof *setup);
    struct setup_reader reader = {arena, settings, preset, setup, error};
    bool is_read = read_servers(&reader, json_get(preset->header, "servers"));
    JSON_EACH (entry, json_get(preset->header, "setup"))
        is_read = is_read && read_folder(&reader, entry);
    if (!is_read) {
        error_append(error, "mend it, since %s would start without your rules", preset->name);
        return NULL;
    }
    find_projects_servers(&reader);
    setup->is_complete = true;
    read_hook(&reader, json_get(preset->header, "hook"));
    return setup;
}

static const char *find_switch(struct arena *arena, const struct strings *words, const char *name)
{
    const char *value = text_from_environment(name);
    if (value && text_equal(layer_switch_word(arena, value), "true"))
        return arena_format(arena, "%s is set", name);
    AUTO_BUFFER struct buffer line = {0};
    EACH (word, words)
        buffer_format(&line, " %s", text_exchange(arena_copy(arena, *word), ' ', '_'));
    const char *parts = text_exchange(arena_format(arena, "%s ", buffer_text(&line)), '=', ' ');
    return strstr(parts, text_exchange(arena_format(arena, " %s ", name), '=', ' '))
               ? arena_format(arena, "it is started with %s", name)
               : NULL;
}

const char *agent_setup_find_silencer(struct arena *arena, const struct settings *settings,
                                      const struct preset *preset, const struct strings *words)
{
    const struct json *hook = json_get(preset->header, "hook");
    const char *found = json_first(json_get(hook, "shellTools")) ? NULL : "it has no hook";
    JSON_EACH (name, json_get(hook, "offWith"))
        found = found ?: find_switch(arena, words, json_text(name) ?: "");
    JSON_EACH (file, json_get(hook, "offBy")) {
        const char *path = expand(arena, settings, file->key);
        JSON_EACH (setting, file)
            if (!found && path && json_text(setting) && agent_filter_sets(path, setting->text))
                found = arena_format(arena, "%s sets %s", path, setting->text);
    }
    return found;
}
