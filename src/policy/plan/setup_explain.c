/* Says which part of the user's set-up a tool had to do without. */
#include "base/event.h"
#include "base/path.h"
#include "policy/plan/home.h"
#include "policy/plan/obstacle.h"
#include "policy/plan/user_setup.h"

#include <string.h>

enum { MAX_NAMED = 3 };

static bool is_same_tool(const struct row *row)
{
    return row->word[0] && !user_setup_starts_tool(row);
}

/* What the host has under that name, if the user has neither granted nor denied it. */
static const char *find_left_outside(struct arena *arena, const struct plan *plan, const char *name)
{
    const char *path = user_setup_on_host(arena, plan, name);
    const char *real = path_real(arena, path);
    if (!real || home_is_behind_link(plan->notes, &(struct home_entry){.name = name}))
        return NULL;
    EACH (denied, &plan->notes->denied)
        if (path_within(real, denied->value))
            return NULL;
    return path;
}

/* Names the files of the tool's row of this kind. */
static void tell_outside(struct arena *arena, const struct plan *plan, const struct row *tool,
                         const char *kind)
{
    struct strings names = {0}, paths = {0}, options = {0};
    for (const struct row *row = tool + 1; is_same_tool(row); row++)
        if (user_setup_is(row, kind))
            names = user_setup_words(arena, row);
    EACH (name, &names) {
        const char *path = find_left_outside(arena, plan, *name);
        if (path) {
            strings_add(arena, &paths, path);
            STRINGS_ADD(arena, &options, "--read-path", path);
        }
    }
    const char *remedy = strings_quote(arena, &options);
    bool are_logins = text_equal(kind, "logins");
    if (paths.count)
        event_withheld("file", paths.items[0], remedy,
                       "your %s in %s stay outside%s; %s shows them",
                       are_logins ? "logins" : "settings", strings_join(arena, &paths, " and "),
                       are_logins ? "" : ", since they may hold secrets", remedy);
}

static bool has_own_cache(struct arena *arena, const struct plan *plan, const char *name)
{
    return access(path_join(arena, plan->notes->home, name), F_OK) == 0;
}

static void tell_cache(struct arena *arena, const struct plan *plan, const struct row *tool,
                       bool only_if_first_use)
{
    const char *found = NULL;
    for (const struct row *row = tool + 1; is_same_tool(row); row++) {
        if (!user_setup_is(row, "cache"))
            continue;
        if (only_if_first_use && has_own_cache(arena, plan, row->word[1]))
            return;
        found = found ? found : find_left_outside(arena, plan, row->word[1]);
    }
    const char *remedy = arena_format(arena, "--preset %s", tool->word[1]);
    if (found && !user_setup_has_preset(plan, tool))
        event_withheld("file", found, remedy,
                       "the cache %s is outside the sandbox; %s lets the command read it", found,
                       remedy);
}

static void tell_filtered(struct arena *arena, const struct filtered_file *file)
{
    if (file->lines.count) {
        const char *remedy = arena_format(arena, "--read-path %s", text_quote(arena, file->path));
        event_withheld("file", file->path, remedy,
                       "%s came in without what may be credentials (line %s); %s shows it whole",
                       file->path, explain_some(arena, file->lines, MAX_NAMED), remedy);
    }
    EACH (name, &file->variables) {
        const char *remedy = arena_format(arena, "-e %s", *name);
        event_withheld("variable", *name, remedy,
                       "%s takes a credential from the variable %s, which was withheld; %s passes "
                       "it",
                       file->path, *name, remedy);
    }
}

void obstacle_in_setup(struct arena *arena, const struct plan *plan, const char *line)
{
    const struct row *tool = NULL;
    EACH (row, &plan->notes->setup->table) {
        tool = user_setup_starts_tool(row) ? row : tool;
        if (!tool || !(user_setup_is(row, "misses") || user_setup_is(row, "refused")) ||
            !strcasestr(line, table_rest(arena, row)))
            continue;
        if (user_setup_is(row, "misses")) {
            tell_cache(arena, plan, tool, false);
            continue;
        }
        tell_outside(arena, plan, tool, "logins");
        /* The tools of one preset read each other's files. */
        EACH (file, &plan->notes->setup->filtered)
            if (file->tool == tool ||
                (*tool->word[1] != '-' && text_equal(file->tool->word[1], tool->word[1])))
                tell_filtered(arena, file);
    }
}

void obstacle_to_tools(const struct plan *plan, const char *command_line)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings programs = user_setup_programs(&arena, command_line);
    EACH (tool, &plan->notes->setup->table) {
        if (!user_setup_is_run(tool, &programs))
            continue;
        tell_outside(&arena, plan, tool, "lacks");
        EACH (file, &plan->notes->setup->filtered)
            if (file->tool == tool && file->lost_setting)
                tell_filtered(&arena, file);
        /* It will not fail, but download all that the host has already. */
        if (network_is_open(&plan->settings->network))
            tell_cache(&arena, plan, tool, true);
    }
}
