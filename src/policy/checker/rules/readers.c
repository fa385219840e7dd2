/* Programs that only read, unless an option or an operand says otherwise. */
#include "policy/checker/disk.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/stream.h"
#include "policy/checker/target.h"

#include <string.h>

void readers_plain(struct judge *judge, struct call *call)
{
    if (call->rule->unsafe || call->rule->writes)
        args_read(judge, call);
}

void readers_no_operands(struct judge *judge, struct call *call)
{
    if (!args_read(judge, call).operands.count)
        return;
    report_unknown(judge, "operand", "changes the system when it is given an operand");
    if (text_equal(call->name, "mount"))
        disk_distrust(judge, "/");
}

/* xxd has no clusters: each option is a word, and they end at the first operand. */
static struct args read_xxd(struct judge *judge, const struct call *call)
{
    struct args args = {0};
    for (size_t i = 1; i < call->count; i++) {
        const char *word = call->words[i];
        strings_add(judge->arena, &args.unsure, word);
        if (args.operands.count || *word != '-' || !word[1])
            strings_add(judge->arena, &args.operands, word);
        else if (value_listed(word, call->rule->valued) && i + 1 < call->count &&
                 value_is_exact(call->words[i + 1]))
            i++;
    }
    return args;
}

void readers_second_is_output(struct judge *judge, struct call *call)
{
    struct args args = *call->name == 'x' ? read_xxd(judge, call) : args_read(judge, call);
    args_check_unsure(judge, &args);
    if (value_has(args_operand(&args, 0), MARKS_WILD MARK_WORDS))
        report_unknown(judge, "operand", "overwrites the second file if %s names several",
                       args_operand(&args, 0));
    if (args.operands.count > 1 && !text_equal(args_operand(&args, 1), "-"))
        target_judge(judge, args_operand(&args, 1), ACTION_OVERWRITE);
}

void readers_date(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    EACH (operand, &args.operands)
        if (**operand != '+')
            report_unknown(judge, "operand", "sets the clock");
    const char *format = args_operand(&args, 0);
    if (*format != '+')
        return;
    AUTO_BUFFER struct buffer printed = {0};
    for (format++; *format; format++) {
        if (*format != '%' || !format[1])
            buffer_add_char(&printed, *format);
        else
            buffer_add_text(&printed,
                            strchr("sYymdHMSNjFT", *++format) ? MARK_NUMBER : MARK_UNKNOWN);
    }
    stream_print_line(judge, buffer_text(&printed));
}

void readers_pager(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    EACH (operand, &args.operands)
        if (**operand == '+' && !value_is_number(*operand) && !value_listed(*operand, "+F +G"))
            report_unknown(judge, "operand", "carries out the command %s", *operand);
}

void readers_sysctl(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    EACH (operand, &args.operands)
        if (strchr(*operand, '=') || !value_is_exact(*operand))
            report_unknown(judge, "operand", "changes a setting of the kernel");
}

void readers_ip(struct judge *judge, struct call *call)
{
    size_t i = 1;
    while (i < call->count &&
           value_listed(call->words[i], "-4 -6 -s -d -o -j -p -c -br -brief -json"))
        i++;
    if (i >= call->count ||
        !value_listed(call->words[i], "a addr address l link r route n neigh rule") ||
        (i + 1 < call->count && !value_listed(call->words[i + 1], "show list get")))
        report_unknown(judge, "operand", "may change the network");
}

void readers_openssl(struct judge *judge, struct call *call)
{
    for (size_t i = 1; i + 1 < call->count; i++)
        if (value_listed(call->words[i], "-out -keyout"))
            target_judge(judge, call->words[i + 1], ACTION_OVERWRITE);
}
