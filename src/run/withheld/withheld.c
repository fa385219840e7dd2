#include "run/withheld/withheld.h"

#include "base/path.h"
#include "policy/plan/obstacle.h"

#include <stdlib.h>
#include <string.h>

static bool holds_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

/* Shells and interpreters say the same of a file to read and of one to write. */
static bool is_written_to(struct arena *arena, const char *command_line, const char *path)
{
    static const char *const before[] = {">", "> ", "tee ", "-o ", "of=", "writeFileSync("};
    static const char *const after[] = {",w", ", w", ",a", ", a", ").write"};
    char *line = arena_copy(arena, command_line);
    char *end = line;
    for (const char *at = line; *at; at++)
        if (*at != '"' && *at != '\'')
            *end++ = *at;
    *end = '\0';
    for (size_t i = 0; i < COUNT_OF(before); i++)
        if (strstr(line, arena_format(arena, "%s%s", before[i], path)))
            return true;
    for (size_t i = 0; i < COUNT_OF(after); i++)
        if (strstr(line, arena_format(arena, "%s%s", path, after[i])))
            return true;
    return false;
}

/* We do not know the program's own folder, and from another one, ".." may stay in the workspace. */
static bool starts_where_known(const char *command_line, const char *path)
{
    return *path == '/' || !strstr(path, "..") ||
           (strstr(command_line, path) &&
            !holds_any(command_line, (const char *[]){"cd ", "pushd ", " -C", NULL}));
}

static bool explain_path(struct withheld *withheld, struct arena *arena, const char *path,
                         struct complaint complaint)
{
    const struct plan *plan = withheld->plan;
    bool is_refused_write =
        complaint.kind == COMPLAINT_READ_ONLY || complaint.kind == COMPLAINT_BUSY;
    complaint.writes |= is_written_to(arena, withheld->command_line, path);
    return (starts_where_known(withheld->command_line, path) &&
            obstacle_at_path(arena, plan, path_join(arena, plan->folder, path), &complaint)) ||
           (is_refused_write && *path != '/' && obstacle_by_name(arena, plan, path, &complaint));
}

static void explain_paths(struct withheld *withheld, struct arena *arena,
                          const struct complaint *complaint)
{
    bool is_absolute = false;
    EACH (path, &complaint->subjects) {
        if (explain_path(withheld, arena, *path, *complaint) ||
            (complaint->kind == COMPLAINT_MISSING && text_starts_with(*path, "../") &&
             obstacle_to_checkout(arena, withheld->plan)))
            return;
        is_absolute |= **path == '/';
    }
    withheld->has_unplaced_write |= complaint->kind == COMPLAINT_READ_ONLY && !is_absolute;
}

/* A command that only reads, such as cat, grep or git log, shows text that may quote any error. Its
 * own errors begin with the name of a program or of a path that it was given. */
static bool is_quotation(struct arena *arena, const struct withheld *withheld, const char *line)
{
    static const char speakers[] = " bash sh dash zsh qodersbx fatal error warning ";
    const char *end = strstr(line, ": ");
    const char *first = arena_copy_bytes(arena, line, end ? (size_t)(end - line) : 0);
    return withheld->verdict->class == CLASS_SAFE &&
           !strings_contain(&withheld->verdict->commands, path_name(first)) &&
           !strstr(speakers, arena_format(arena, " %s ", path_name(first))) &&
           !(*first == '/' && strstr(withheld->command_line, first));
}

static void on_error_line(void *context, const char *line)
{
    struct withheld *withheld = context;
    AUTO_ARENA struct arena arena = {0};
    if (tally_is_full(&withheld->tally))
        return;
    struct complaint complaint = complaint_read(&arena, line);
    if (complaint.kind == COMPLAINT_NONE || is_quotation(&arena, withheld, line))
        return;
    if (complaint.kind == COMPLAINT_NO_PROGRAM)
        obstacle_to_program(&arena, withheld->plan, complaint.subjects.items[0]);
    else if (complaint.kind == COMPLAINT_NO_CONNECTION)
        connections_explain_complaint(&withheld->connections, &complaint);
    else if (complaint.kind == COMPLAINT_NO_VARIABLE)
        EACH (name, &complaint.subjects)
            obstacle_to_variable(&arena, withheld->plan, *name);
    else if (complaint.kind == COMPLAINT_OF_TOOL)
        obstacle_in_setup(&arena, withheld->plan, line);
    else if (complaint.kind >= COMPLAINT_CROSSES_MOUNTS)
        obstacle_to_work(&arena, withheld->plan, &complaint);
    else
        explain_paths(withheld, &arena, &complaint);
}

static void on_output_line(void *context, const char *line)
{
    struct withheld *withheld = context;
    AUTO_ARENA struct arena arena = {0};
    if (complaint_read(&arena, line).kind == COMPLAINT_NONE)
        return;
    char **kept = &withheld->kept[withheld->kept_count++ % WITHHELD_LINES_KEPT];
    *kept = memcpy(memory_resize(*kept, strlen(line) + 1), line, strlen(line) + 1);
}

/* The checker follows what a shell reads. These programs take the name in an argument. */
static bool takes_names(const char *line)
{
    return text_starts_with(line, "printenv ") || text_starts_with(line, "node ") ||
           text_starts_with(line, "python");
}

/* Those that the command line reads by name, and those that -e names in vain. */
static void explain_variables(const struct withheld *withheld)
{
    const struct plan *plan = withheld->plan;
    AUTO_ARENA struct arena arena = {0};
    EACH (name, &plan->removed) {
        bool is_read = map_get(&withheld->verdict->missed, *name);
        EACH (line, &withheld->verdict->bare_lines)
            is_read = is_read || (takes_names(*line) && strstr(*line, *name));
        if (is_read)
            obstacle_to_variable(&arena, plan, *name);
    }
    EACH (name, &plan->settings->pass_env)
        if (text_equal(name->origin, "-e") && !strings_lookup(&plan->environment, name->value))
            event_withheld("variable", name->value, NULL,
                           "-e %s passes nothing, since it is not set; export it, or give -e "
                           "%s=VALUE",
                           name->value, name->value);
}

void withheld_begin(struct withheld *withheld, const struct plan *plan, const char *command_line,
                    const struct verdict *verdict)
{
    bool joins_streams = holds_any(command_line, (const char *[]){"2>&1", "|&", NULL});
    withheld->plan = withheld->connections.plan = plan;
    withheld->command_line = withheld->connections.command_line = command_line;
    withheld->verdict = verdict;
    withheld->errors.on_line = on_error_line;
    withheld->output.on_line = joins_streams ? on_error_line : on_output_line;
    withheld->errors.context = withheld->output.context = withheld;
    explain_variables(withheld);
    obstacle_to_tools(plan, command_line);
}

void withheld_read_output(void *withheld, const char *bytes, size_t length)
{
    output_add(&((struct withheld *)withheld)->output, bytes, length);
}

void withheld_read_errors(void *withheld, const char *bytes, size_t length)
{
    struct output *errors = &((struct withheld *)withheld)->errors;
    event_cursor(CURSOR_BUSY);
    output_add(errors, bytes, length);
    event_cursor(errors->is_full_screen ? CURSOR_BUSY
                 : errors->is_in_line   ? CURSOR_IN_LINE
                                        : CURSOR_LINE_START);
}

void withheld_complete(struct withheld *withheld, const struct event *event)
{
    static const struct complaint read = {.kind = COMPLAINT_MISSING};
    AUTO_ARENA struct arena arena = {0};
    if (!withheld->plan || !event->target)
        return;
    if (text_equal(event->kind, "file"))
        obstacle_at_path(&arena, withheld->plan, event->target, &read);
    else if (text_equal(event->kind, "host"))
        connections_explain_name(&withheld->connections, event->target);
    else
        connections_explain_port(&withheld->connections, event->target);
}

/* `git stash` fails without a word, and any git does where its errors are thrown away. */
static void explain_silent_git(const struct withheld *withheld)
{
    static const struct complaint write = {.kind = COMPLAINT_READ_ONLY, .writes = true};
    static const char writers[] = " add am checkout cherry-pick commit fetch merge mv pull rebase "
                                  "reset restore revert rm stash switch ";
    AUTO_ARENA struct arena arena = {0};
    const char *line = withheld->command_line;
    struct strings words =
        text_split(&arena, text_starts_with(line, "sh -c ") ? line + strlen("sh -c ") : line, " ;");
    if (words.count > 1 && text_equal(words.items[0], "git") &&
        strstr(writers, arena_format(&arena, " %s ", words.items[1])) &&
        !holds_any(line, (const char *[]){"stash list", "stash show", NULL}))
        obstacle_by_name(&arena, withheld->plan, ".git", &write);
}

void withheld_end(struct withheld *withheld, bool has_failed)
{
    event_cursor(withheld->errors.is_in_line ? CURSOR_AFTER_TEXT : CURSOR_LINE_START);
    output_end_line(&withheld->errors);
    output_end_line(&withheld->output);
    for (size_t i = 0; i < WITHHELD_LINES_KEPT; i++) {
        char *line = withheld->kept[(withheld->kept_count + i) % WITHHELD_LINES_KEPT];
        if (line && has_failed)
            on_error_line(withheld, line);
        free(line);
    }
    if (has_failed && !withheld->tally.told.count)
        explain_silent_git(withheld);
    if (withheld->has_unplaced_write && !withheld->tally.told.count)
        event_withheld("file", "a read-only path", NULL,
                       "a write was refused, since its path is read-only in the sandbox; "
                       "`qodersbx why PATH` names the option that lifts that");
    free(withheld->connections.listeners);
    withheld->plan = NULL;
}
