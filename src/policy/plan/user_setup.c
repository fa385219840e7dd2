/* Brings the user's set-up into the private home. */
#include "policy/plan/user_setup.h"

#include "base/path.h"
#include "base/stalled.h"
#include "policy/plan/mounts.h"

#include <string.h>

enum { MAX_COMMAND = 4096 }; /* of a command line, no more is searched for tools */

struct table user_setup_rules(const struct row *row)
{
    static const char *const others[] = {"tool",   "shell", "copy",   "variables", "cache",
                                         "renews", "lacks", "misses", "refused",   "logins"};
    struct table rules = {.items = (struct row *)row + 1};
    for (; rules.items[rules.count].word[0]; rules.count++)
        for (size_t i = 0; i < COUNT_OF(others); i++)
            if (user_setup_is(&rules.items[rules.count], others[i]))
                return rules;
    return rules;
}

struct strings user_setup_words(struct arena *arena, const struct row *row)
{
    return text_split(arena, table_rest(arena, row), " ");
}

bool user_setup_fits(const struct row *row, const char *text)
{
    char pattern[128];
    for (const char *next = row->word[2]; next && *next; next += strspn(next, " ")) {
        size_t length = SMALLER(strcspn(next, " "), sizeof pattern - 1);
        *(char *)mempcpy(pattern, next, length) = '\0';
        if (table_matches(pattern, text))
            return true;
        next += length;
    }
    return table_matches(row->word[1], text);
}

struct strings user_setup_programs(struct arena *arena, const char *command_line)
{
    static const char starters[] = " env exec time nice nohup command if then do else ! { sh bash "
                                   "-c -lc python python3 -m ";
    const char *shell = text_from_environment("SHELL");
    const char *line = *command_line ? command_line : shell ? shell : "bash";
    struct strings programs = {0};
    struct strings parts =
        text_split(arena, arena_copy_bytes(arena, line, strnlen(line, MAX_COMMAND)), ";&|()`\n");
    EACH (part, &parts) {
        struct strings words = text_split(arena, *part, " \t");
        size_t i = 0;
        while (i + 1 < words.count &&
               (strchr(words.items[i], '=') ||
                strstr(starters, arena_format(arena, " %s ", path_name(words.items[i])))))
            i++;
        if (i < words.count)
            strings_add(arena, &programs, path_name(words.items[i]));
    }
    if (programs.count == 1 && !strchr(line, ' '))
        strings_add(arena, &programs, ""); /* alone, as an interactive shell is */
    return programs;
}

bool user_setup_is_run(const struct row *row, const struct strings *programs)
{
    if (user_setup_is(row, "shell"))
        return strings_contain(programs, "") && user_setup_fits(row, programs->items[0]);
    struct row names = {{"", "-", row->word[2]}};
    for (size_t i = 0; user_setup_is(row, "tool") && i < programs->count; i++)
        if (user_setup_fits(&names, programs->items[i]))
            return true;
    return false;
}

bool user_setup_has_preset(const struct plan *plan, const struct row *tool)
{
    return tool && user_setup_is(tool, "tool") &&
           strings_contain(&plan->settings->presets, tool->word[1]);
}

const char *user_setup_on_host(struct arena *arena, const struct plan *plan, const char *name)
{
    const struct moved_place *best = NULL;
    EACH (moved, &plan->notes->setup->moved)
        if (path_within(name, moved->name) && (!best || strlen(moved->name) > strlen(best->name)))
            best = moved;
    return best ? path_rebase(arena, name, best->name, best->path)
                : path_join(arena, plan->settings->home, name);
}

void user_setup_start(struct draft *draft)
{
    struct arena *arena = draft->arena;
    struct user_setup *setup = draft->notes->setup = arena_alloc(arena, sizeof *setup);
    setup->table = table_read(arena, "config/user-setup.txt");
    draft->host_variables = table_read(arena, "config/host-variables.txt");
    EACH (row, &draft->host_variables) {
        bool moves = user_setup_is(row, "writes") || user_setup_is(row, "reads");
        const char *value = moves ? text_from_environment(row->word[1]) : NULL;
        if (value && *value == '/' && *row->word[2] != '/' && !text_equal(row->word[2], ".") &&
            !text_starts_with(value, PLAN_OWN_FOLDER))
            PUSH(arena, &setup->moved,
                 (struct moved_place){
                     row->word[2],
                     path_clean(arena, arena_copy_bytes(arena, value, strcspn(value, ":")))});
    }
}

void user_setup_link_moved(struct draft *draft, const char *named, const char *target,
                           enum access access)
{
    EACH (moved, &draft->notes->setup->moved) {
        /* The variable itself still leads to a writable grant of its very path. */
        if (!path_within(named, moved->path) ||
            (access == ACCESS_READ_WRITE && text_equal(named, moved->path)))
            continue;
        const char *name = path_rebase(draft->arena, named, moved->path, moved->name);
        if (!text_equal(name, path_below(named, draft->settings->home)))
            home_link(draft, path_join(draft->arena, draft->settings->home, name), target, true);
    }
}

static bool exists(const char *path)
{
    return path && !stalled_on_way(path) && access(path, F_OK) == 0;
}

static const char *find_elsewhere(struct draft *draft, const char *written)
{
    if (*written != '*')
        return table_path(draft->arena, draft->settings->home, written);
    EACH (path, &draft->configs)
        if (table_matches(written, *path) && exists(*path))
            return *path;
    return NULL;
}

static const char *find_original(struct draft *draft, const struct row *copy)
{
    const char *path = user_setup_on_host(draft->arena, draft->plan, copy->word[2]);
    for (const struct row *rule = copy + 1; !exists(path); rule++) {
        if (!user_setup_is(rule, "from"))
            return NULL;
        path = find_elsewhere(draft, rule->word[1]);
    }
    return path;
}

static void warn_of(struct draft *draft, const char *path, const char *mistake)
{
    const char *warning = arena_format(
        draft->arena, "%s: %s; none of its settings is passed until that is mended", path, mistake);
    strings_add(draft->arena, &draft->plan->warnings, warning);
    strings_add(draft->arena, &draft->notes->setup->unreadable, warning);
}

/* NULL if there is none, or after a warning. */
static const char *filter_original(struct draft *draft, const struct row *tool,
                                   const struct row *copy)
{
    struct filtered_file file = {.tool = tool, .path = find_original(draft, copy)};
    struct place place = {0};
    struct error error;
    size_t length;
    if (!file.path)
        return NULL;
    const char *bytes = home_read_file(draft, file.path, &place, &length);
    if (!bytes && (errno == ENOENT || S_ISCHR(place.status.st_mode)))
        return NULL;
    if (!bytes)
        error_set(&error, "%s", errno == EFBIG ? "it is over 1 MiB" : strerror(errno));
    const char *text = bytes ? setup_filter(draft, copy, bytes, length, &file, &error) : NULL;
    if (place.real && strings_contain(&draft->notes->granted, place.real))
        return text;
    if (!text)
        warn_of(draft, file.path, error.text);
    else if (file.lines.count || file.variables.count)
        PUSH(draft->arena, &draft->notes->setup->filtered, file);
    return text;
}

static void add_copy(struct draft *draft, const struct row *tool, const struct row *copy)
{
    const char *text = filter_original(draft, tool, copy);
    for (const struct row *rule = copy + 1; rule->word[0] && !user_setup_is(rule, "copy"); rule++)
        if (user_setup_is(rule, "add"))
            text = arena_format(draft->arena, "%s%s\n", text ? text : "", rule->word[1]);
    if (text && *text)
        home_put_file(draft, copy->word[2], text, strlen(text));
}

/* The tool makes the folder when it first needs it, which it cannot do in a read-only grant. */
static void add_renewed(struct draft *draft, const char *name)
{
    const char *named = user_setup_on_host(draft->arena, draft->plan, name);
    struct place place = {.real = path_resolve(draft->arena, named), .status.st_mode = S_IFDIR};
    struct place found;
    if (!path_within_any(place.real, &draft->notes->granted) ||
        path_within_any(place.real, &draft->changeable))
        return;
    if (!place_find(draft, named, &found))
        strings_add(draft->arena, &draft->notes->needed, place.real);
    else if (!place_untrusted_link(draft, &found))
        place = found;
    else
        return;
    strings_add(draft->arena, &draft->changeable, place.real);
    mounts_put(draft, mounts_bind(draft, &place, ACCESS_READ_WRITE, "where a login is renewed"));
}

static void find_moved(struct draft *draft, const struct row *copy)
{
    struct place place;
    size_t length;
    const char *bytes = home_read_file(draft, find_original(draft, copy), &place, &length);
    /* A file that a sandbox can write may not choose what is mounted. */
    if (bytes && place_may_name_others(draft, &place))
        setup_filter_find_moved(draft, copy, bytes, length);
}

void user_setup_show(struct draft *draft)
{
    const struct row *tool = NULL;
    for (const struct row *row = draft->notes->setup->table.items;
         draft->settings->presets.count && row->word[0]; row++) {
        if (user_setup_starts_tool(row))
            tool = row;
        if (!user_setup_has_preset(draft->plan, tool))
            continue;
        if (user_setup_is(row, "copy"))
            find_moved(draft, row);
        else if (user_setup_is(row, "cache"))
            caches_add(draft, row);
        else if (user_setup_is(row, "renews"))
            add_renewed(draft, row->word[1]);
    }
}

void user_setup_copy(struct draft *draft)
{
    const struct row *tool = NULL;
    EACH (row, &draft->notes->setup->table) {
        if (user_setup_is(row, "copy"))
            add_copy(draft, tool, row);
        else if (user_setup_starts_tool(row))
            tool = row;
    }
    terminfo_add(draft);
}
