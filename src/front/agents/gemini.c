/* How Gemini CLI picks its hooks. */
#include "base/file.h"
#include "base/path.h"
#include "front/agents/ask.h"
#include "front/agents/hook_config.h"

#include <string.h>
#include <sys/stat.h>

/* It passes over one that is not root's. */
static struct agent_file read_system_file(struct hook_check *check, const char *variable,
                                          const char *usual)
{
    const char *moved = text_from_environment(variable);
    struct agent_file file = hook_check_read(check, check->settings->folder, moved ? moved : usual);
    struct stat status;
    if (stat(file.path, &status) < 0 || status.st_uid != 0)
        file.root = NULL;
    return file;
}

/* The longest rule that covers the folder decides. */
static bool is_listed_as_trusted(struct hook_check *check)
{
    struct arena *arena = check->arena;
    const char *folder = check->settings->folder;
    const char *moved = text_from_environment("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    struct agent_file list = moved ? hook_check_read(check, folder, moved)
                                   : hook_check_read(check, check->folder, "trustedFolders.json");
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

void gemini_carry_trust(struct hook_check *check, struct settings *settings)
{
    if (is_listed_as_trusted(check) && !text_from_environment("GEMINI_CLI_TRUST_WORKSPACE"))
        PUSH(check->arena, &settings->set_env,
             (struct setting){"GEMINI_CLI_TRUST_WORKSPACE=true", "preset gemini"});
}

static const char *find_dotenv(struct hook_check *check)
{
    struct arena *arena = check->arena;
    struct strings places = {0};
    for (const char *at = check->settings->folder;; at = path_parent(arena, at)) {
        strings_add(arena, &places, path_join(arena, at, ".gemini"));
        strings_add(arena, &places, at);
        if (text_equal(at, "/"))
            break;
    }
    strings_add(arena, &places, check->folder);
    strings_add(arena, &places, path_parent(arena, check->folder));
    EACH (place, &places)
        if (access(path_join(arena, *place, ".env"), F_OK) == 0)
            return path_join(arena, *place, ".env");
    return NULL;
}

/* Where the variable has that value, or NULL. The nearest .env fills in what is not set. */
static const char *find_variable(struct hook_check *check, const char *name, const char *value)
{
    struct arena *arena = check->arena;
    if (text_from_environment(name))
        return text_equal(text_from_environment(name), value) ? "the environment" : NULL;
    const char *path = find_dotenv(check);
    const char *text = path ? file_read(arena, path, HOOK_CONFIG_MAX_BYTES, NULL) : NULL;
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

static void check_untrusting_variable(struct hook_check *check, const char *name, const char *value)
{
    const char *place = find_variable(check, name, value);
    if (place)
        hook_check_fail(check,
                        "%s=%s in %s makes gemini distrust the folder, and run no hook; remove it",
                        name, value, place);
}

static void check_trust(struct hook_check *check, const struct agent_files *files)
{
    check_untrusting_variable(check, "GEMINI_RESTRICTED_MODE", "true");
    check_untrusting_variable(check, "GEMINI_CLI_TRUST_WORKSPACE", "false");
    if (!text_equal(text_from_environment("GEMINI_CLI_TRUST_WORKSPACE"), "true") &&
        !hook_check_who_sets(check, files, "security.folderTrust.enabled", false) &&
        !is_listed_as_trusted(check))
        hook_check_fail(
            check,
            "gemini runs no hook in %s, which it does not trust; trust the folder with "
            "/permissions there, or confine the agent whole with `qodersbx agent gemini`",
            check->settings->folder);
}

static void check_switches(struct hook_check *check, const struct agent_files *files,
                           const struct json *ours)
{
    const char *path = hook_check_who_sets(check, files, "hooksConfig.enabled", false);
    if (path)
        hook_check_fail(check, "%s sets hooksConfig.enabled to false; remove that", path);
    const char *name = json_get_text(ours, "name");
    if (!name || !*name)
        name = json_get_text(ours, "command");
    EACH (file, files)
        JSON_EACH (disabled, hook_check_get(check, file, "hooksConfig.disabled"))
            if (name && text_equal(json_text(disabled), name))
                hook_check_fail(check, "%s lists the hook in hooksConfig.disabled; take it out",
                                file->path);
}

void gemini_check_hooks(struct hook_check *check)
{
    struct arena *arena = check->arena;
    struct agent_file system =
        read_system_file(check, "GEMINI_CLI_SYSTEM_SETTINGS_PATH", "/etc/gemini-cli/settings.json");
    const char *defaults =
        path_join(arena, path_parent(arena, system.path), "system-defaults.json");
    struct agent_files files = {0};
    PUSH(arena, &files, read_system_file(check, "GEMINI_CLI_SYSTEM_DEFAULTS_PATH", defaults));
    PUSH(arena, &files, check->user);
    /* A project has no say in whether it is trusted. */
    PUSH(arena, &files, system);
    check_trust(check, &files);
    files.count--;
    hook_check_read_project(check, &files, ".gemini/settings.json");
    PUSH(arena, &files, system);

    struct agent_files extensions = {0};
    hook_check_read_all(check, &extensions, check->folder, "extensions/*/hooks/hooks.json");
    EACH (file, &files)
        hook_check_add_hooks(check, file);
    EACH (file, &extensions)
        hook_check_add_hooks(check, file);
    const struct hook_entry *ours = hook_check_find_ours(check);
    ask_shell(check, "bash", true);
    check_switches(check, &files, ours ? ours->handler : NULL);
    /* Of two rewritten commands it takes the later in this order, so those before ours are
     * harmless. */
    for (; ours && check->entries.items != ours; check->entries.count--)
        check->entries.items++;
}
