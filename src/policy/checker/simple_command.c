#include "policy/checker/simple_command.h"

#include "base/path.h"
#include "policy/checker/disk.h"
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/scope.h"
#include "policy/checker/stream.h"
#include "policy/checker/target.h"
#include "policy/checker/windows/windows.h"

#include <string.h>

static const char system_folders[] =
    "/bin /sbin /usr/bin /usr/sbin /usr/local/bin /usr/local/sbin /opt/homebrew/bin";

static void list_once(struct judge *judge, struct strings *list, const char *text)
{
    /* Only what is judged again can repeat itself without bound. */
    if (judge->repeated) {
        const char *key = arena_format(judge->arena, "%p %s", (void *)list, text);
        size_t recent = list->count - SMALLER(list->count, (size_t)64);
        bool known = !map_add(judge->arena, &judge->listed, key);
        for (size_t i = recent; !known && i < list->count; i++)
            known = text_equal(list->items[i], text);
        if (known)
            return;
    }
    strings_add(judge->arena, list, text);
}

/* As text_quote(), but a wildcard needs no quotes. */
static const char *show_word(struct judge *judge, const char *value)
{
    if (value_is_exact(value))
        return text_quote(judge->arena, value);
    const char *shown = value_show(judge->arena, value);
    bool plain = !value_has(value, MARKS_UNKNOWN) && !strpbrk(value, " \t\n'\"\\$`;&|<>()*?[");
    return plain ? shown : arena_format(judge->arena, "$(%s)", text_quote(judge->arena, shown));
}

static void list_line(struct judge *judge, const struct call *call, const struct strings *before,
                      const struct strings *after)
{
    AUTO_BUFFER struct buffer line = {0};
    for (size_t i = 0; i < call->count; i++) {
        buffer_add_text(&line, i ? " " : "");
        buffer_add_text(&line, show_word(judge, call->words[i]));
    }
    judge_spend(judge, line.length / 2);
    const char *bare = buffer_copy(judge->arena, &line);
    const char *whole = bare;
    if (before && before->count + after->count) {
        struct strings pieces = *before;
        if (call->count)
            strings_add(judge->arena, &pieces, bare);
        strings_add_all(judge->arena, &pieces, after);
        whole = strings_join(judge->arena, &pieces, " ");
    }
    if (*bare)
        list_once(judge, &judge->verdict->bare_lines, bare);
    if (*whole)
        list_once(judge, &judge->verdict->lines, whole);
}

void simple_command_list_redirections(struct judge *judge, const struct strings *shown)
{
    list_line(judge, &(struct call){0}, &(struct strings){0}, shown);
}

static const char *program_name(struct judge *judge, const char *word)
{
    const char *name = path_name(word);
    if (!judge->dialect->windows && !text_ends_with(name, ".exe"))
        return name;
    const char *backslash = strrchr(name, '\\');
    char *folded = text_lower(judge->arena, backslash ? backslash + 1 : name);
    if (text_ends_with(folded, ".exe") || text_ends_with(folded, ".com"))
        folded[strlen(folded) - 4] = '\0';
    return folded;
}

/* A program named by its path. Returns whether the rule for its name applies. */
static bool judge_path(struct judge *judge, const struct call *call)
{
    const char *word = call->words[0];
    const char *content = stream_content(judge, word);
    bool in_system = judge->dialect->windows
                         ? windows_is_system_name(judge->arena, word)
                         : value_listed(path_parent(judge->arena, word), system_folders);
    if (in_system && !content)
        return true;
    judge->program = word;
    report_unknown(judge, "unknown-program", "is a program whose effects are not known");
    if (judge->dialect->windows && nested_run_file(judge, word))
        return false;
    if (content)
        shells_run_file(judge, call, content);
    judge->program = call->name;
    return *target_path(judge, word) != '/' || strstr(word, "bin/") ||
           !path_within(target_path(judge, word), judge->context->workspace);
}

static void call_function(struct judge *judge, const struct call *call, struct node *body)
{
    if (!body->running)
        eval_function(judge, body,
                      (struct strings){(const char **)call->words + 1, call->count - 1, 0});
    else if (call->count == 1 && (judge->input || call->node->background))
        report_danger(judge, "fork-bomb", HARM_SYSTEM, "starts copies of itself without end");
    else
        report_unknown(judge, "recursion", "calls itself");
    judge->printed = true;
}

static void identify(struct judge *judge, struct call *call, bool in_shell)
{
    const char *word = call->words[0];
    struct node *function = call->node ? scope_function(judge, word) : NULL;
    bool has_path = strchr(word, '/') || (judge->dialect->windows && strchr(word, '\\'));
    struct strings matches;
    if (function) {
        call_function(judge, call, function);
        return;
    }
    if (has_path && value_has(word, MARKS_WILD) &&
        disk_glob(judge, target_path(judge, word), &matches) && matches.count)
        judge->program = call->name = program_name(judge, matches.items[0]);
    if (value_has(word, MARK_DOWNLOAD) || !value_is_exact(call->name)) {
        const char *content = has_path ? stream_content(judge, word) : NULL;
        judge->program = NULL;
        if (value_has(word, MARK_DOWNLOAD) || (content && value_has(content, MARK_DOWNLOAD)))
            report_danger(judge, "run-download", HARM_DOWNLOAD, "runs a command from the network");
        else
            report_unknown(judge, "unknown-program", "runs a command that is not known until then");
        return;
    }
    if (has_path && !judge_path(judge, call))
        return;
    if (!in_shell || (has_path && !judge->dialect->windows) ||
        !judge->dialect->builtin(judge, call))
        rules_judge(judge, call);
}

static bool handles_download(struct judge *judge, const struct call *call)
{
    for (size_t i = 1; i < call->count; i++) {
        const char *content = stream_content(judge, call->words[i]);
        if (value_has(call->words[i], MARK_DOWNLOAD) ||
            (content && strchr(content, *MARK_DOWNLOAD)))
            return true;
    }
    return judge->input && strchr(judge->input, *MARK_DOWNLOAD);
}

static void keep_call(struct judge *judge, const struct call *call)
{
    struct strings words = {0};
    for (size_t i = 0; i < call->count; i++)
        strings_add(judge->arena, &words, i ? call->words[i] : call->name);
    PUSH(judge->arena, &judge->verdict->calls, words);
}

static void dispatch(struct judge *judge, struct call *call, bool in_shell)
{
    const char *program = judge->program;
    bool printed = judge->printed;
    if (!judge_spend(judge, 32 + (judge->input ? strlen(judge->input) / 2 : 0)))
        return;
    judge->program = call->name = program_name(judge, call->words[0]);
    if (judge->context->keeps_calls)
        keep_call(judge, call);
    judge->printed = false;
    judge->group = NULL;
    identify(judge, call, in_shell);
    if (!judge->printed && judge->output)
        stream_print_line(judge, handles_download(judge, call) ? MARK_DOWNLOAD : MARK_UNKNOWN);
    judge->program = program;
    judge->printed = printed;
    judge->group = NULL;
}

static enum shell_outcome start(struct judge *judge, const char *const *words, size_t count,
                                bool in_shell)
{
    struct call call = {.words = words, .count = count};
    if (!count || !judge_enter(judge))
        return OUTCOME_EITHER;
    list_once(judge, &judge->verdict->commands, value_show(judge->arena, words[0]));
    list_line(judge, &call, NULL, NULL);
    dispatch(judge, &call, in_shell);
    judge->printed = true;
    judge_leave(judge);
    return call.outcome;
}

void simple_command_start(struct judge *judge, const char *const *words, size_t count)
{
    struct isolation isolation = eval_isolate(judge);
    start(judge, words, count, judge->dialect->windows);
    eval_release(judge, &isolation);
}

enum shell_outcome simple_command_start_builtin(struct judge *judge, const char *const *words,
                                                size_t count)
{
    return start(judge, words, count, true);
}

/* As in ([2]=a). An index is arithmetic, and can hide a command. */
static bool has_indexes(struct judge *judge, const struct strings *items)
{
    EACH (item, items) {
        if (**item && strchr("[" MARK_SET, **item) && strchr(*item, '=')) {
            report_problem(judge, "variable", "an array's indexes are not followed");
            return true;
        }
    }
    return false;
}

void simple_command_assign(struct judge *judge, const struct assignment *assignment)
{
    struct strings items = {0};
    if (assignment->is_array)
        items = eval_words(judge, assignment->value);
    else
        strings_add(judge->arena, &items, eval_word(judge, assignment->value));
    if (assignment->index && !judge->dialect->windows)
        judge->dialect->evaluate(
            judge, &(struct node){.kind = NODE_ARITHMETIC, .words = assignment->index});

    const struct strings *old = assignment->appends || assignment->index
                                    ? &scope_read(judge, assignment->name)->items
                                    : &(struct strings){0};
    struct strings all = {0};
    /* Which element is which is not followed through an index. */
    if (assignment->index || (assignment->is_array && has_indexes(judge, &items)))
        strings_add(judge->arena, &all, MARK_WORDS);
    EACH (item, old)
        if (judge_spend(judge, 16))
            strings_add(judge->arena, &all, *item);
    if (!assignment->is_array && !assignment->index && all.count) {
        if (judge_spend(judge, 2 * strlen(all.items[0])))
            all.items[0] = arena_format(judge->arena, "%s%s", all.items[0], items.items[0]);
    } else {
        strings_add_all(judge->arena, &all, &items);
    }
    scope_set_items(judge, assignment->name, all);
}

/* Expands the words. The name is listed before the commands that its arguments hold. */
static struct strings expand_words(struct judge *judge, const struct word *word)
{
    struct strings values = {0};
    for (; word && !judge->gave_up; word = word->next) {
        bool named = values.count > 0;
        judge->dialect->expand(judge, word, false, &values);
        if (!named && values.count)
            list_once(judge, &judge->verdict->commands,
                      value_is_exact(values.items[0])
                          ? values.items[0]
                          : value_show(judge->arena,
                                       arena_copy_bytes(judge->arena, word->source, word->length)));
    }
    return values;
}

/* Before a command, assignments are exported to it and end with it. */
static struct strings assign(struct judge *judge, const struct node *node,
                             struct shell_changes *saved)
{
    struct strings shown = {0};
    for (const struct assignment *each = node->assignments; each; each = each->next) {
        if (saved)
            PUSH(judge->arena, saved, scope_save(judge, each->name));
        simple_command_assign(judge, each);
        if (saved)
            scope_export(judge, each->name);
        const char *value = scope_get(judge, each->name);
        if (value && judge_spend(judge, strlen(value) / 4))
            strings_add(judge->arena, &shown,
                        arena_format(judge->arena, "%s=%s", each->name, show_word(judge, value)));
    }
    return shown;
}

static bool assigns_only_text(const struct node *node)
{
    for (const struct assignment *each = node->assignments; each; each = each->next)
        if (each->is_array || !tree_plain_text(each->value))
            return false;
    return !node->words;
}

enum shell_outcome simple_command_evaluate(struct judge *judge, struct node *node)
{
    const char *program = judge->program;
    size_t causes = judge->causes.count;
    struct shell_changes saved = {0};
    struct redirection redirection;
    struct strings words = expand_words(judge, node->words);
    struct call call = {.words = words.items, .count = words.count, .node = node};

    judge->program = words.count && value_is_exact(words.items[0]) ? words.items[0] : NULL;
    stream_redirect(judge, node->redirects, &redirection);
    struct strings assignments = assign(judge, node, words.count ? &saved : NULL);
    list_line(judge, &call, &assignments, &redirection.shown);
    if (words.count)
        dispatch(judge, &call, true);
    else if (assigns_only_text(node))
        call.outcome = OUTCOME_TRUE;
    else if (judge->input != redirection.input && !node->assignments && judge->output)
        buffer_add_text(judge->output, judge->input); /* $(<file) */

    while (saved.count)
        scope_restore(judge, saved.items[--saved.count]);
    stream_restore(judge, &redirection);
    judge->causes.count = causes;
    judge->program = program;
    return node->redirects ? OUTCOME_EITHER : call.outcome;
}
