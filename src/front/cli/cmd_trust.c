#include "base/path.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "policy/settings/command_rule.h"
#include "policy/settings/trust.h"

#include <stdio.h>
#include <string.h>

static void show_entry(struct arena *arena, enum key_type type, const char *name, const char *text)
{
    const char *real = type == TYPE_PATH ? path_resolve(arena, text) : text;
    if (type == TYPE_ASSIGNMENT) /* the value may be a secret */
        text = arena_format(arena, "%.*s=...", (int)strcspn(text, "="), text);
    else if (type == TYPE_RULE)
        text = command_rule_show(arena, &(struct setting){text, NULL});
    else if (!text_equal(real, text))
        text = arena_format(arena, "%s -> %s", text, real);
    printf("  %-34s %s\n", name, line_printable(arena, text));
}

static bool show_layer(struct arena *arena, const struct layer *layer)
{
    bool shown = false;
    EACH_KEY (id) {
        const struct value *value = &layer->values[id];
        if (!value->is_set)
            continue;
        if (!shown)
            puts(line_printable(arena, layer->origin));
        shown = true;
        const char *name = id == KEY_NETWORK ? keys[id].name : value->spelling;
        if (value->text)
            show_entry(arena, keys[id].type, name, value->text);
        else if (!value->items.count)
            show_entry(arena, TYPE_TEXT, name, "(empty)");
        EACH (item, &value->items)
            show_entry(arena, keys[id].type, item == value->items.items ? name : "", item->value);
    }
    return shown;
}

bool cmd_trust_show(struct arena *arena, const struct trust_subject *subject)
{
    bool shown = false;
    EACH (layer, &subject->expanded.layers)
        shown |= show_layer(arena, *layer);
    if (!subject->recipe)
        return shown;
    puts(line_printable(arena, path_join(arena, subject->expanded.qoder_folder, PROJECT_RECIPE)));
    struct strings lines = text_split(arena, subject->recipe, "\r\n");
    EACH (line, &lines)
        printf("  %s\n", line_printable(arena, *line));
    return true;
}

static bool accept(struct arena *arena, const struct invocation *invocation, struct error *error)
{
    const struct settings *settings = &invocation->settings;
    struct project project;
    struct trust_subject subject;
    if (!project_read(arena, settings, settings->workspace.identity, &project, error) ||
        !trust_examine(arena, settings, &project, &subject, error))
        return false;
    if (!cmd_trust_show(arena, &subject)) {
        printf("%s has no project settings to trust.\n", line_printable(arena, project.folder));
        return true;
    }
    /* What could not be shown is not accepted. */
    if (fflush(stdout) != 0 || invocation->dry_run)
        return true;
    if (!trust_store(arena, &subject, error))
        return false;
    puts("\nTrusted, until any of this changes. To take it back: qodersbx trust --revoke");
    return true;
}

static bool revoke_trust(struct arena *arena, const char *workspace, struct error *error)
{
    bool was_stored;
    if (!trust_revoke(arena, workspace, &was_stored, error))
        return false;
    printf("The settings of %s %s trusted.\n", line_printable(arena, workspace),
           was_stored ? "are no longer" : "were not");
    return true;
}

static int run(struct arena *arena, char **arguments)
{
    bool revokes = false;
    const struct own_option own[] = {{.name = "--revoke", .present = &revokes}, {0}};
    struct invocation invocation;
    struct error error;
    bool done = options_read_as(arena, arguments, own, OPTIONS_FOLDERS_ONLY, &invocation, &error);
    if (done && invocation.words.count)
        done = error_set(&error, "trust takes no operand; name a project with --workspace DIR");
    else if (done && revokes && invocation.dry_run)
        done = error_set(&error, "--revoke and --dry-run do not go together");
    else if (done && revokes)
        done = revoke_trust(arena, invocation.settings.workspace.identity, &error);
    else if (done)
        done = accept(arena, &invocation, &error);
    return done ? 0 : say_error(&error);
}

const struct subcommand cmd_trust = {
    .name = "trust",
    .usage = "[--revoke] [--dry-run] [--workspace DIR]",
    .summary = "Show and accept the project's settings as they are now",
    .details = "  --revoke         Take the trust back\n"
               "  --dry-run        Only show the settings\n"
               "  --workspace DIR  The project's folder\n",
    .run = run,
};
