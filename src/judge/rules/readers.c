/* Programs that only read, unless an option or an operand says otherwise. */
#include "judge/report.h"
#include "judge/rules/args.h"
#include "judge/rules/rules.h"
#include "judge/stream.h"
#include "judge/target.h"

#include <string.h>

void readers_plain(struct judge *judge, struct call *call)
{
    if (call->rule->unsafe || call->rule->writes)
        args_read(judge, call);
}

void readers_no_operands(struct judge *judge, struct call *call)
{
    if (args_read(judge, call).operands.count)
        report_unknown(judge, "operand", "changes the system when it is given an operand");
}

void readers_second_is_output(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    args_check_unsure(judge, &args);
    if (value_has(args_operand(&args, 0), MARKS_WILD MARK_WORDS))
        report_unknown(judge, "operand", "overwrites the second file if %s names several",
                       args_operand(&args, 0));
    /* xxd takes -cols and its like as one option, which reads here as -c with a value. */
    for (size_t i = 1; i < call->count && *call->name == 'x'; i++)
        if (value_listed(call->words[i], "-ps* -pl* -po* -in* -au* -bi* -up* -re*") &&
            args.options.count > 3)
            report_unknown(judge, "option", "is given %s, which is not followed", call->words[i]);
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
