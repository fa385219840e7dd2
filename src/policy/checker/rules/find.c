/* find and fd. What they select becomes a pattern, which stands in for {} and flows down pipes. */
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/simple_command.h"
#include "policy/checker/stream.h"
#include "policy/checker/target.h"

#include <string.h>

static const char valued_tests[] =
    "-path -ipath -wholename -iwholename -regex -iregex -lname -ilname -mtime -atime -ctime -mmin "
    "-amin -cmin -newer* -anewer -cnewer -size -perm -user -group -uid -gid -links -inum "
    "-samefile -fstype -used -context";
static const char bare_tests[] = "-empty -executable -nouser -nogroup -false";
static const char valued_neutrals[] = "-type -xtype -maxdepth -mindepth -regextype";
static const char bare_neutrals[] =
    "-a -and -true -depth -d -xdev -mount -follow -noleaf -daystart -readable -writable -prune "
    "-quit -warn -nowarn -ignore_readdir_race -noignore_readdir_race";

struct find_search {
    struct judge *judge;
    const struct call *call;
    size_t next;
    struct strings starts;
    struct strings names; /* patterns, of which a file matches one */
    bool filtered;        /* by something other than its name */
    bool only_starts;
    bool negated;
    size_t open;         /* brackets */
    size_t negated_from; /* the count of brackets outside a negated group, plus one */
    bool acts;           /* with no action, it prints what any alternative selects */
};

static struct strings selection(const struct find_search *search)
{
    struct judge *judge = search->judge;
    struct strings items = {0};
    struct strings names = search->names;
    if (search->only_starts)
        return search->starts;
    if (!names.count)
        strings_add(judge->arena, &names, search->filtered ? MARK_SOME : MARK_STAR);
    EACH (start, &search->starts)
        EACH (name, &names)
            if (**start && judge_spend(judge, 16 + strlen(*start) + strlen(*name)))
                strings_add(judge->arena, &items,
                            arena_format(judge->arena, "%s%s" MARK_DEEP "/%s", *start,
                                         text_ends_with(*start, "/") ? "" : "/", *name));
    return items;
}

static const char *take_value(struct find_search *search)
{
    const char *value =
        search->next < search->call->count ? search->call->words[search->next++] : "";
    if (value_has(value, MARK_WORDS MARK_DOWNLOAD))
        args_check_word(search->judge, value);
    return value;
}

static void start_for_each(struct judge *judge, const struct strings *command,
                           const struct strings *items)
{
    bool repeated = judge->repeated;
    EACH (item, items) {
        struct strings words = {0};
        for (size_t i = 0; i < command->count && !judge->gave_up; i++)
            strings_add(judge->arena, &words, wrappers_fill(judge, command->items[i], "{}", *item));
        simple_command_start(judge, words.items, words.count);
        judge->repeated = true;
    }
    judge->repeated = repeated;
}

static void read_command(struct find_search *search)
{
    const struct call *call = search->call;
    struct strings command = {(const char **)call->words + search->next, 0, 0};
    struct strings items = selection(search);
    for (; search->next < call->count; command.count++) {
        const char *word = call->words[search->next++];
        if (text_equal(word, ";") || (text_equal(word, "+") && command.count &&
                                      strstr(command.items[command.count - 1], "{}")))
            break;
        /* It may turn out to end the command, and go on with an action. */
        if (value_has(word, MARK_WORDS MARK_DOWNLOAD))
            args_check_word(search->judge, word);
    }
    if (!items.count)
        strings_add(search->judge->arena, &items, MARK_UNKNOWN);
    start_for_each(search->judge, &command, &items);
}

static void print_selection(const struct find_search *search)
{
    struct strings items = search->judge->output ? selection(search) : (struct strings){0};
    EACH (item, &items)
        stream_print_line(search->judge, *item);
}

static bool read_action(struct find_search *search, const char *word)
{
    struct judge *judge = search->judge;
    if (text_equal(word, "-delete")) {
        struct strings items = selection(search);
        if (!items.count)
            report_unknown(judge, "delete", "deletes what it finds");
        EACH (item, &items)
            target_judge(judge, *item, ACTION_DELETE_TREE);
    } else if (value_listed(word, "-exec -execdir -ok -okdir")) {
        read_command(search);
    } else if (value_listed(word, "-fprint -fprint0 -fls -fprintf")) {
        target_judge(judge, take_value(search), ACTION_OVERWRITE);
        search->next += text_equal(word, "-fprintf");
    } else if (value_listed(word, "-print -print0")) {
        print_selection(search);
    } else if (value_listed(word, "-ls -printf")) {
        if (word[1] == 'p')
            take_value(search);
        stream_print_line(judge, MARK_UNKNOWN);
    } else {
        return false;
    }
    return true;
}

/* A negated test leaves nearly everything, so it does not count as a filter. */
static void read_test(struct find_search *search, const char *word)
{
    struct judge *judge = search->judge;
    bool counts = !search->negated && !search->negated_from;
    if (value_listed(word, "-name -iname")) {
        const char *name = value_from_pattern(judge->arena, take_value(search));
        if (counts && !text_equal(name, MARK_STAR))
            strings_add(judge->arena, &search->names, name);
    } else if (value_listed(word, valued_neutrals)) {
        const char *value = take_value(search);
        search->only_starts |= text_equal(word, "-maxdepth") && text_equal(value, "0");
        search->filtered |=
            counts && strstr(word, "type") && !strpbrk(value, "fd") && word[1] != 'r';
    } else if (value_listed(word, valued_tests)) {
        take_value(search);
        search->filtered |= counts;
    } else if (value_listed(word, bare_tests)) {
        search->filtered |= counts;
    } else if (!value_listed(word, bare_neutrals) && !read_action(search, word)) {
        report_unknown(judge, "option", "is given %s, which is not known", word);
    }
}

static void read_expression(struct find_search *search)
{
    while (search->next < search->call->count && judge_spend(search->judge, 16)) {
        const char *word = search->call->words[search->next++];
        if (text_equal(word, "(")) {
            search->open++;
            if (search->negated && !search->negated_from)
                search->negated_from = search->open;
        } else if (text_equal(word, ")")) {
            if (search->negated_from == search->open)
                search->negated_from = 0;
            search->open -= search->open > 0;
        } else if (value_listed(word, "-o -or ,")) {
            if (!search->open) {
                if (!search->acts && !text_equal(search->call->words[search->next - 2], "-prune"))
                    print_selection(search);
                search->names = (struct strings){0};
                search->filtered = false;
            }
        } else if (!value_listed(word, "! -not")) {
            read_test(search, word);
        }
        search->negated = value_listed(word, "! -not") && !search->negated;
    }
}

void find_judge(struct judge *judge, struct call *call)
{
    struct find_search search = {.judge = judge, .call = call, .next = 1};
    while (search.next < call->count &&
           value_listed(call->words[search.next], "-H -L -P -O* -E -x -s --"))
        search.next++;
    for (; search.next < call->count; search.next++) {
        const char *word = call->words[search.next];
        if (*word == '-' || value_listed(word, "( !"))
            break;
        args_check_word(judge, word);
        strings_add(judge->arena, &search.starts, word);
    }
    if (!search.starts.count)
        strings_add(judge->arena, &search.starts, ".");
    for (size_t i = search.next; i < call->count; i++)
        search.acts |=
            value_listed(call->words[i], "-delete -exec* -ok* -print* -fprint* -ls -fls");
    read_expression(&search);
    if (!search.acts)
        print_selection(&search);
}

void find_fd(struct judge *judge, struct call *call)
{
    struct call own = *call;
    struct find_search search = {.judge = judge, .call = call};
    for (own.count = 1; own.count < call->count; own.count++)
        if (value_listed(call->words[own.count], "-x -X --exec --exec-batch"))
            break;
    struct args args = args_read(judge, &own);
    args_check_unsure(judge, &args);
    if (own.count < call->count || args_has(&args, "-x -X --exec --exec-batch"))
        report_unknown(judge, "option-executes", "runs a command on what it finds");
    for (size_t i = 1; i < LARGER(args.operands.count, (size_t)2); i++)
        strings_add(judge->arena, &search.starts,
                    i < args.operands.count ? args.operands.items[i] : ".");
    search.filtered = args_other(&args, "-H -I -u -t -0 --hidden --no-ignore --type") ||
                      (*args_operand(&args, 0) && !text_equal(args_operand(&args, 0), "."));
    struct strings command = {0};
    struct strings items = selection(&search);
    for (size_t i = own.count + 1; i < call->count && !text_equal(call->words[i], ";"); i++)
        strings_add(judge->arena, &command, call->words[i]);
    if (command.count && !strchr(strings_join(judge->arena, &command, ""), '{'))
        strings_add(judge->arena, &command, "{}");
    if (command.count)
        start_for_each(judge, &command, &items);
    else
        print_selection(&search);
}
