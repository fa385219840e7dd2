/* Gemini CLI's rules for commands. */
#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "formats/toolconf.h"
#include "front/agents/hook_config.h"
#include "front/agents/permissions.h"

#include <stdlib.h>
#include <string.h>

enum { TIER = 1000 }; /* above any priority within one */

static const char *value_in(const struct toolconf *table, const char *key)
{
    for (const struct toolconf *node = table->first; node; node = node->next)
        if (text_equal(node->key, key))
            return node->value;
    return NULL;
}

static void add_policy(struct hook_check *check, const struct toolconf *table,
                       struct agent_rule rule)
{
    const char *prefixes = value_in(table, "rule.commandPrefix");
    const char *decision = value_in(table, "rule.decision");
    if (!prefixes || value_in(table, "rule.modes"))
        return;
    rule.action = text_equal(decision, "deny") ? ACTION_DENY : ACTION_ALLOW;
    rule.weight += strtod(value_in(table, "rule.priority") ?: "0", NULL);
    struct strings parts = text_split(check->arena, prefixes, *prefixes == '[' ? "[],\"'\n" : "");
    EACH (part, &parts) {
        rule.pattern = text_trim(check->arena, *part);
        if (*rule.pattern)
            permissions_add_prefix(check, rule);
    }
}

static void add_policies(struct hook_check *check, const char *folder, double weight)
{
    struct strings paths = dirents_matches(check->arena, folder, "policies/*.toml");
    EACH (path, &paths) {
        size_t length;
        struct error ignored;
        const char *text = file_read(check->arena, *path, HOOK_CONFIG_MAX_BYTES, &length);
        const struct toolconf *root =
            text ? toolconf_read(check->arena, "toml", text, length, &ignored) : NULL;
        for (const struct toolconf *table = root ? root->first : NULL; table; table = table->next)
            add_policy(check, table, (struct agent_rule){.weight = weight, .path = *path});
    }
}

void gemini_read_rules(struct hook_check *check)
{
    struct arena *arena = check->arena;
    add_policies(check, check->folder, 0);
    add_policies(check, "/etc/gemini-cli", 2 * TIER);
    struct agent_files files = {0};
    PUSH(arena, &files, check->user);
    hook_check_read_project(check, &files, ".gemini/settings.json");
    EACH (file, &files) {
        JSON_EACH (tool, hook_check_get(check, file, "tools.exclude")) {
            const char *inner = text_after(json_text(tool) ?: "", "run_shell_command(");
            if (inner && text_ends_with(inner, ")"))
                permissions_add_prefix(
                    check, (struct agent_rule){arena_copy_bytes(arena, inner, strlen(inner) - 1),
                                               ACTION_DENY, TIER, file->path});
        }
    }
}
