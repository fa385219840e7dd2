#include "front/cli/cmd_policy.h"

#include "base/path.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "policy/gate/rule_match.h"
#include "policy/managed/bounds.h"
#include "policy/managed/managed.h"
#include "policy/settings/command_rule.h"
#include "policy/settings/load.h"
#include "policy/settings/schema.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *show_item(struct arena *arena, enum key_type type, const struct setting *item)
{
    if (type == TYPE_ASSIGNMENT) /* the value may be a secret */
        return arena_format(arena, "%.*s=...", (int)strcspn(item->value, "="), item->value);
    return type == TYPE_RULE ? command_rule_show(arena, item) : item->value;
}

static void print_value(struct arena *arena, const char *kind, const struct key *key,
                        const struct value *value, bool in_full)
{
    struct strings lines = {0};
    if (key->type == TYPE_RULE && !in_full)
        strings_add(arena, &lines,
                    arena_format(arena, "%zu; qodersbx policy lists them", value->items.count));
    else
        EACH (item, &value->items)
            strings_add(arena, &lines, show_item(arena, key->type, item));
    if (!lines.count)
        strings_add(arena, &lines, value->text ?: "(none)");
    const char *name = arena_format(arena, "%s.%s", kind, key->name);
    EACH (line, &lines)
        printf("  %-26s %s\n", line == lines.items ? name : "", line_printable(arena, *line));
}

/* With the sandbox, where another key implies it. */
static struct value required(const struct managed_file *file, enum requirement_id id)
{
    if (id == REQUIRE_SANDBOX && file->confines)
        return (struct value){.is_set = true, .text = "true", .number = true};
    return file->required[id];
}

void cmd_policy_print(struct arena *arena, const struct settings *settings, bool in_full)
{
    EACH (file, &settings->managed) {
        printf("%-10s %s\n", "policy", line_printable(arena, file->path));
        EACH_REQUIREMENT(id)
        {
            struct requirement requirement = requirements_get(id);
            struct value value = required(file, id);
            if (value.is_set || value.number)
                print_value(arena, "require", &requirement.key, &value, in_full);
        }
        EACH_KEY (id)
            if (in_full && file->defaults && file->defaults->values[id].is_set)
                print_value(arena, "defaults", &keys[id], &file->defaults->values[id], true);
    }
}

static struct json *value_json(struct arena *arena, const struct key *key,
                               const struct value *value)
{
    if (key->shape == SHAPE_SINGLE)
        return key->type == TYPE_SWITCH ? json_new_bool(arena, value->number)
                                        : json_new_text(arena, value->text);
    struct json *list = json_new(arena, JSON_ARRAY);
    EACH (item, &value->items)
        json_put(list, NULL,
                 key->type == TYPE_RULE ? command_rule_json(arena, item)
                 : key->type == TYPE_PORT
                     ? json_new_integer(arena, strtol(item->value, NULL, 10))
                     : json_new_text(arena, show_item(arena, key->type, item)));
    return list;
}

static struct json *required_json(struct arena *arena, const struct managed_file *file)
{
    struct json *all = json_new(arena, JSON_OBJECT);
    EACH_REQUIREMENT(id)
    {
        struct requirement requirement = requirements_get(id);
        struct value value = required(file, id);
        const char *name;
        const char *group = requirements_group(id, &name);
        if (!value.is_set && !value.number)
            continue;
        json_put(group ? json_get(all, group) ?: json_put_object(arena, all, group) : all, name,
                 requirement.takes_switch && !value.items.count
                     ? json_new_bool(arena, value.number)
                     : value_json(arena, &requirement.key, &value));
    }
    return all;
}

struct json *cmd_policy_json(struct arena *arena, const struct settings *settings)
{
    struct json *files = json_new(arena, JSON_ARRAY);
    EACH (file, &settings->managed) {
        struct json *item = json_put_object(arena, files, NULL);
        json_put_text(arena, item, "file", file->path);
        json_put(item, "require", required_json(arena, file));
        struct json *defaults = json_put_object(arena, item, "defaults");
        EACH_KEY (id)
            if (file->defaults && file->defaults->values[id].is_set)
                json_put(defaults, keys[id].name,
                         value_json(arena, &keys[id], &file->defaults->values[id]));
    }
    return files;
}

/* With no command, a rule's mistakes would show only on a user's machine. */
static bool check_rules(struct arena *arena, const struct settings *settings, struct error *error)
{
    struct setting_list rules = rule_match_all_rules(arena, settings);
    EACH (item, &rules) {
        struct command_rule rule = command_rule_open(arena, item);
        struct layer_list layers = {0};
        struct settings wider;
        if (rule.with && !(rule_match_add_with(arena, settings, &rule, &layers, error) &&
                           load_widen(arena, settings, &layers, &wider, error) &&
                           bounds_admit(arena, &wider, NULL, error)))
            return error_wrap(error, "%s: the rule \"%.200s\" cannot work", rule.origin,
                              rule.match);
    }
    return true;
}

/* Defaults that its own requirements refuse would stop everyone who has no settings. The folder in
 * which it is checked says nothing about the file. */
static bool check_draft(struct arena *arena, const char *named, struct settings *settings,
                        struct error *error)
{
    struct load_request request = {.draft_policy = path_join(arena, settings->folder, named),
                                   .policy_only = true,
                                   .any_folder = true};
    if (!load_settings(arena, &request, settings, error))
        return false;
    struct managed_file file = *settings->managed.items;
    struct settings alone = *settings;
    file.required[REQUIRE_WORKSPACES] = (struct value){.is_set = true};
    PUSH(arena, &file.required[REQUIRE_WORKSPACES].items, (struct setting){"/", NULL});
    alone.managed.items = &file;
    if (file.defaults && file.defaults->has_unknown_key)
        return error_set(error, "%s: its defaults have an unknown key; mend that", file.path);
    if (!bounds_admit(arena, &alone, NULL, error))
        return error_wrap(error, "%s: its defaults do not meet its requirements", file.path);
    return check_rules(arena, &alone, error);
}

static int run(struct arena *arena, char **arguments)
{
    bool as_json = false;
    bool wants_schema = false;
    const struct own_option own[] = {{.name = "--json", .present = &as_json},
                                     {.name = "--schema", .present = &wants_schema},
                                     {0}};
    struct invocation invocation;
    struct settings *settings = &invocation.settings;
    struct error error;
    if (!options_read_as(arena, arguments, own, OPTIONS_AMONG_WORDS | OPTIONS_FOLDERS_ONLY,
                         &invocation, &error) ||
        (invocation.words.count + wants_schema > 1 &&
         !error_set(&error, "usage: qodersbx policy %s", cmd_policy.usage)))
        return say_error(&error);
    if (wants_schema) {
        subcommand_print_json(schema_build_policy(arena), JSON_INDENTED);
        return 0;
    }
    const char *draft = invocation.words.count ? invocation.words.items[0] : NULL;
    if (!(draft ? check_draft(arena, draft, settings, &error)
                : managed_load(arena, settings, &error)))
        return say_error(&error);
    if (as_json)
        subcommand_print_json(cmd_policy_json(arena, settings), JSON_INDENTED);
    else if (!settings->managed.count)
        puts("There is no managed policy: " MANAGED_FOLDER
             " has no policy.json or policy.d/*.json.");
    else
        cmd_policy_print(arena, settings, true);
    if (draft && !as_json)
        printf("\nThe file is valid. To put it in force, as root:\n  install -D -m 644 "
               "%s " MANAGED_FOLDER "/policy.json\n",
               line_printable(arena, text_quote(arena, draft)));
    return 0;
}

const struct subcommand cmd_policy = {
    .name = "policy",
    .usage = "[FILE] [--json] | --schema",
    .summary = "Show the managed policy, or check a file before it is handed out",
    .details = "  --json    As JSON\n"
               "  --schema  Print the JSON Schema of such a file\n",
    .run = run,
};
