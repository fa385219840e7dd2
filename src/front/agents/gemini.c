/* How Gemini CLI picks its hooks. */
#include "base/file.h"
#include "base/path.h"
#include "front/agents/ask.h"
#include "front/agents/registry.h"

#include <string.h>
#include <sys/stat.h>

/* It passes over one that is not root's. */
static struct agent_file read_system_file(struct inquiry *inquiry, const char *variable,
                                          const char *usual)
{
    const char *moved = text_from_environment(variable);
    struct agent_file file =
        inquiry_read(inquiry, inquiry->settings->folder, moved ? moved : usual);
    struct stat status;
    if (stat(file.path, &status) < 0 || status.st_uid != 0)
        file.root = NULL;
    return file;
}

/* The longest rule that covers the folder decides. */
static bool is_listed_as_trusted(struct inquiry *inquiry)
{
    struct arena *arena = inquiry->arena;
    const char *folder = inquiry->settings->folder;
    const char *moved = text_from_environment("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    struct agent_file list = moved ? inquiry_read(inquiry, folder, moved)
                                   : inquiry_read(inquiry, inquiry->folder, "trustedFolders.json");
    const struct json *best = NULL;
    JSON_EACH (rule, list.root) {
        if (!rule->key || (best && strlen(rule->key) <= strlen(best->key)))
            continue;
        const char *path = path_clean(arena, path_join(arena, folder, rule->key));
        if (text_equal(json_text(rule), "TRUST_PARENT"))
            path = path_parent(arena, path);
        if (path_within(folder, path_resolve(arena, path)))
            best = rule;
    }
    return text_equal(json_text(best), "TRUST_FOLDER") ||
           text_equal(json_text(best), "TRUST_PARENT");
}

static const char *find_dotenv(struct inquiry *inquiry)
{
    struct arena *arena = inquiry->arena;
    struct strings places = {0};
    for (const char *at = inquiry->settings->folder;; at = path_parent(arena, at)) {
        strings_add(arena, &places, path_join(arena, at, ".gemini"));
        strings_add(arena, &places, at);
        if (text_equal(at, "/"))
            break;
    }
    strings_add(arena, &places, inquiry->folder);
    strings_add(arena, &places, path_parent(arena, inquiry->folder));
    EACH (place, &places)
        if (access(path_join(arena, *place, ".env"), F_OK) == 0)
            return path_join(arena, *place, ".env");
    return NULL;
}

/* Where the variable has that value, or NULL. The nearest .env fills in what is not set. */
static const char *find_variable(struct inquiry *inquiry, const char *name, const char *value)
{
    struct arena *arena = inquiry->arena;
    if (text_from_environment(name))
        return text_equal(text_from_environment(name), value) ? "the environment" : NULL;
    const char *path = find_dotenv(inquiry);
    const char *text = path ? file_read(arena, path, REGISTRY_MAX_BYTES, NULL) : NULL;
    struct strings lines = text_split(arena, text ? text : "", "\r\n");
    EACH (line, &lines) {
        struct strings words = text_split(arena, *line, " \t=:'\"`");
        size_t at = words.count && text_equal(words.items[0], "export");
        if (words.count > at + 1 && text_equal(words.items[at], name) &&
            text_equal(words.items[at + 1], value))
            return path;
    }
    return NULL;
}

static void check_distrust(struct inquiry *inquiry, const char *name, const char *value)
{
    const char *place = find_variable(inquiry, name, value);
    if (place)
        inquiry_object(inquiry,
                       "%s=%s in %s makes gemini distrust the folder, and run no hook; remove it",
                       name, value, place);
}

static void check_trust(struct inquiry *inquiry, const struct agent_files *files)
{
    check_distrust(inquiry, "GEMINI_RESTRICTED_MODE", "true");
    check_distrust(inquiry, "GEMINI_CLI_TRUST_WORKSPACE", "false");
    if (!text_equal(text_from_environment("GEMINI_CLI_TRUST_WORKSPACE"), "true") &&
        !inquiry_who_sets(inquiry, files, "security.folderTrust.enabled", false) &&
        !is_listed_as_trusted(inquiry))
        inquiry_object(
            inquiry,
            "gemini runs no hook in %s, which it does not trust; trust the folder with "
            "/permissions there, or confine the agent whole with `qodersbx agent gemini`",
            inquiry->settings->folder);
}

static void check_switches(struct inquiry *inquiry, const struct agent_files *files,
                           const struct json *ours)
{
    const char *path = inquiry_who_sets(inquiry, files, "hooksConfig.enabled", false);
    if (path)
        inquiry_object(inquiry, "%s sets hooksConfig.enabled to false; remove that", path);
    const char *name = json_text(json_get(ours, "name"));
    if (!name || !*name)
        name = json_text(json_get(ours, "command"));
    EACH (file, files)
        JSON_EACH (disabled, inquiry_get(inquiry, file, "hooksConfig.disabled"))
            if (name && text_equal(json_text(disabled), name))
                inquiry_object(inquiry, "%s lists the hook in hooksConfig.disabled; take it out",
                               file->path);
}

void gemini_inquire(struct inquiry *inquiry)
{
    struct arena *arena = inquiry->arena;
    struct agent_file system = read_system_file(inquiry, "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
                                                "/etc/gemini-cli/settings.json");
    const char *defaults =
        path_join(arena, path_parent(arena, system.path), "system-defaults.json");
    struct agent_files files = {0};
    PUSH(arena, &files, read_system_file(inquiry, "GEMINI_CLI_SYSTEM_DEFAULTS_PATH", defaults));
    PUSH(arena, &files, inquiry->user);
    /* A project has no say in whether it is trusted. */
    PUSH(arena, &files, system);
    check_trust(inquiry, &files);
    files.count--;
    inquiry_read_project(inquiry, &files, ".gemini/settings.json");
    PUSH(arena, &files, system);

    struct agent_files extensions = {0};
    inquiry_read_all(inquiry, &extensions, inquiry->folder, "extensions/*/hooks/hooks.json");
    EACH (file, &files)
        inquiry_add_hooks(inquiry, file);
    EACH (file, &extensions)
        inquiry_add_hooks(inquiry, file);
    const struct hook_entry *ours = inquiry_find_ours(inquiry);
    ask_shell(inquiry, "bash", true);
    check_switches(inquiry, &files, ours ? ours->handler : NULL);
    /* Of two rewritten commands it takes the later in this order, so those before ours are
     * harmless. */
    for (; ours && inquiry->entries.items != ours; inquiry->entries.count--)
        inquiry->entries.items++;
}
