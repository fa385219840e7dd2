/* Interpreters: where their program comes from. */
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/stream.h"
#include "policy/checker/target.h"

static const char *inline_code(struct judge *judge, const struct call *call, struct args *args)
{
    struct strings pieces = {0};
    bool is_node = value_listed(call->name, "node* bun deno ts*");
    const char *options = value_listed(call->name, "py*")  ? "-c"
                          : text_equal(call->name, "php")  ? "-r"
                          : text_equal(call->name, "perl") ? "-e -E"
                                                           : "-e --eval";
    EACH (option, &args->options)
        if (option->value && args_is(option, options))
            strings_add(judge->arena, &pieces, option->value);
    if (is_node && !pieces.count && args_has(args, "-p --print"))
        return args_operand(args, 0);
    if (is_node && text_equal(args_operand(args, 0), "eval"))
        return call->words[call->count - 1];
    return pieces.count ? strings_join(judge->arena, &pieces, "\n") : NULL;
}

void interpreters_judge(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    const char *code = inline_code(judge, call, &args);
    const char *input = judge->input;
    report_unknown(judge, "unknown-script", "runs a program whose effects are not known");
    if (code && value_listed(call->name, "perl ruby") && args_has(&args, "-i"))
        EACH (file, &args.operands)
            target_judge(judge, *file, ACTION_EDIT);
    if (!code && !(value_listed(call->name, "py*") && args_has(&args, "-m"))) {
        const char *file = args_operand(&args, text_equal(args_operand(&args, 0), "run"));
        code = stream_content(judge, *file ? file : "-");
        judge->input = code == input ? NULL : input;
    }
    if (code && value_has(code, MARK_DOWNLOAD))
        report_danger(judge, "run-download", HARM_DOWNLOAD, "runs a program from the network");
    else if (code)
        code_judge(judge, call->name, code);
    judge->input = input;
}
