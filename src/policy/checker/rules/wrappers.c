/* Programs that start another, which is passed on as an argument vector. */
#include "policy/checker/disk.h"
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/scope.h"
#include "policy/checker/simple_command.h"

#include <string.h>

static void start_from(struct judge *judge, const struct strings *words, size_t first)
{
    if (first < words->count)
        simple_command_start(judge, words->items + first, words->count - first);
}

void wrappers_plain(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    args_check_unsure(judge, &args);
    if (value_listed(call->name, "chroot nsenter"))
        disk_distrust(judge, "/");
    start_from(judge, &args.operands, (call->rule->traits & RULE_SKIPS_ONE) != 0);
}

static void set_variable(struct judge *judge, const char *word, const char *sign)
{
    const char *name = arena_copy_bytes(judge->arena, word, (size_t)(sign - word));
    if (!value_is_exact(name) || value_has(sign, MARK_WORDS MARK_DOWNLOAD) ||
        strpbrk(name, "-.@(%")) {
        report_unknown(judge, "environment", "sets a variable that is not known");
        return;
    }
    scope_set(judge, name, sign + 1);
    scope_export(judge, name);
}

static void start_with_variables(struct judge *judge, const struct call *call,
                                 const struct args *args)
{
    size_t first = 0;
    for (const char *sign; (sign = strchr(args_operand(args, first), '=')); first++)
        set_variable(judge, args_operand(args, first), sign);
    if (first == args->operands.count && judge->input && *call->name == 's' &&
        args_has(args, "-s -i"))
        eval_shell(judge, SHELL_BASH, judge->input, NULL);
    start_from(judge, &args->operands, first);
}

void wrappers_env(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    bool is_env = text_equal(call->name, "env");
    const char *folder = args_value(&args, is_env ? "-C --chdir" : "-D --chdir");
    const char *line = is_env ? args_value(&args, "-S --split-string") : NULL;
    struct isolation isolation = eval_isolate(judge);
    bool dash = text_equal(args_operand(&args, 0), "-");
    if (dash)
        args.operands = (struct strings){args.operands.items + 1, args.operands.count - 1, 0};
    if (is_env && (dash || args_has(&args, "-i --ignore-environment")))
        scope_clear_environment(judge);
    EACH (option, &args.options)
        if (is_env && option->value && args_is(option, "-u --unset") && *option->value != '.')
            scope_bind(judge, option->value, &(struct binding){0});
    if (folder)
        scope_change_folder(judge, folder);
    if (line) {
        report_unknown(judge, "option", "splits a string into a command");
        eval_shell(
            judge, SHELL_BASH,
            arena_format(judge->arena, "%s %s", line, strings_quote(judge->arena, &args.operands)),
            NULL);
    } else {
        start_with_variables(judge, call, &args);
    }
    eval_release(judge, &isolation);
}

/* Package managers, some of whose subcommands start a program. */
void wrappers_runner(struct judge *judge, struct call *call)
{
    const char *starters = value_listed(call->name, "npm pnpm yarn bundle") ? "exec dlx"
                           : value_listed(call->name, "go cargo pip*")      ? ""
                                                                            : "run";
    services_judge(judge, call);
    if (call->count < 3 || !value_listed(call->words[1], starters))
        return;
    struct call rest = {.words = call->words + 1, .count = call->count - 1};
    struct args args = args_parse_leading(judge, &rest, "-n -p --name --with --python --package");
    start_from(judge, &args.operands, 0);
}

const char *wrappers_fill(struct judge *judge, const char *word, const char *blank,
                          const char *item)
{
    AUTO_BUFFER struct buffer filled = {0};
    for (const char *at;
         *blank && (at = strstr(word, blank)) && judge_spend(judge, strlen(item));) {
        buffer_add(&filled, word, (size_t)(at - word));
        buffer_add_text(&filled, item);
        word = at + strlen(blank);
    }
    buffer_add_text(&filled, word);
    judge_spend(judge, 4 + filled.length);
    return buffer_copy(judge->arena, &filled);
}

static struct strings read_items(struct judge *judge, const char *input, bool by_line)
{
    bool known = input && judge_spend(judge, 12 * strlen(input));
    char *text = arena_copy(judge->arena, known ? input : MARK_UNKNOWN);
    for (char *at = text; !by_line && (at = strchr(at, *MARK_UNKNOWN));)
        *at = *MARK_WORDS;
    struct strings items = text_split(judge->arena, text, by_line ? "\n" : " \t\n");
    /* Quotes are taken off, so what is left may be anything. */
    if (strpbrk(text, "'\"\\"))
        strings_add(judge->arena, &items, MARK_WORDS);
    EACH (item, &items)
        if (strchr("'\"", **item) && strlen(*item) > 1 && (*item)[strlen(*item) - 1] == **item)
            *item = arena_copy_bytes(judge->arena, *item + 1, strlen(*item) - 2);
    return items;
}

static void start_with_items(struct judge *judge, const struct strings *command, const char *blank,
                             const char *const *items, size_t count)
{
    struct strings words = {0};
    EACH (word, command)
        strings_add(judge->arena, &words,
                    blank ? wrappers_fill(judge, *word, blank, *items) : *word);
    for (size_t i = 0; !blank && i < count; i++)
        strings_add(judge->arena, &words, items[i]);
    start_from(judge, &words, 0);
}

void wrappers_xargs(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    const char *blank = args_value(&args, "-I -J -i --replace");
    const char *delimiter = args_value(&args, "-d --delimiter");
    const char *input = judge->input;
    bool repeated = judge->repeated;
    if (args_has(&args, "-i --replace") && (!blank || !*blank))
        blank = "{}";
    bool known =
        !args_has(&args, "-a --arg-file") && (!delimiter || value_listed(delimiter, "\\n \n"));
    struct strings items =
        read_items(judge,
                   known   ? input
                   : input ? value_blurred(input)
                           : NULL,
                   blank || (known && args_has(&args, "-0 -d --null --delimiter")));
    bool singly = blank || text_equal(args_value(&args, "-n --max-args"), "1");
    if (!blank && strings_contain(&items, MARK_UNKNOWN))
        strings_add(judge->arena, &items, MARK_WORDS);
    if (!items.count)
        strings_add(judge->arena, &items, MARK_UNKNOWN);
    judge->input = NULL;
    for (size_t i = 0; i < (singly ? items.count : 1) && !judge->gave_up && args.operands.count;
         i++) {
        start_with_items(judge, &args.operands, blank, items.items + i, singly ? 1 : items.count);
        judge->repeated = true;
    }
    judge->repeated = repeated;
    judge->input = input;
}

void wrappers_parallel(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    struct strings command = args.operands;
    struct strings items = read_items(judge, judge->input, true);
    for (command.count = 0; command.count < args.operands.count; command.count++) {
        if (text_equal(command.items[command.count], ":::")) {
            items = (struct strings){command.items + command.count + 1,
                                     args.operands.count - command.count - 1, 0};
            break;
        }
    }
    const char *script = strings_join(judge->arena, &command, " ");
    if (!strchr(script, '{'))
        script = arena_format(judge->arena, "%s {}", script);
    EACH (item, &items)
        if (!judge->gave_up)
            eval_shell(judge, SHELL_BASH,
                       wrappers_fill(judge, script, "{}",
                                     command.count ? text_quote(judge->arena, *item) : *item),
                       NULL);
}
